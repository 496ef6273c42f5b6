# The schemas only require some fields. The operators validate the rest.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: clusterserviceversions.operators.coreos.com
spec:
  group: operators.coreos.com
  version: v1alpha1
  scope: Namespaced
  names:
    kind: ClusterServiceVersion
    listKind: ClusterServiceVersionList
    singular: clusterserviceversion
    plural: clusterserviceversions
    shortNames: [csv]
    categories: [all, olm]
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        spec: {type: object, required: [displayName, install]}
  additionalPrinterColumns:
  - {name: Display, type: string, JSONPath: ".spec.displayName"}
  - {name: Version, type: string, JSONPath: ".spec.version"}
  - {name: Replaces, type: string, JSONPath: ".spec.replaces"}
  - {name: Phase, type: string, JSONPath: ".status.phase"}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: catalogsources.operators.coreos.com
spec:
  group: operators.coreos.com
  version: v1alpha1
  scope: Namespaced
  names:
    kind: CatalogSource
    listKind: CatalogSourceList
    singular: catalogsource
    plural: catalogsources
    categories: [all, olm]
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        spec: {type: object, required: [sourceType]}
  additionalPrinterColumns:
  - {name: Name, type: string, JSONPath: ".spec.displayName"}
  - {name: Type, type: string, JSONPath: ".spec.sourceType"}
  - {name: Publisher, type: string, JSONPath: ".spec.publisher"}
  - {name: Age, type: date, JSONPath: ".metadata.creationTimestamp"}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: installplans.operators.coreos.com
spec:
  group: operators.coreos.com
  version: v1alpha1
  scope: Namespaced
  names:
    kind: InstallPlan
    listKind: InstallPlanList
    singular: installplan
    plural: installplans
    categories: [all, olm]
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        spec: {type: object, required: [clusterServiceVersionNames, approval]}
  additionalPrinterColumns:
  - {name: CSV, type: string, JSONPath: ".spec.clusterServiceVersionNames[0]"}
  - {name: Source, type: string, JSONPath: ".spec.source"}
  - {name: Approval, type: string, JSONPath: ".spec.approval"}
  - {name: Approved, type: boolean, JSONPath: ".spec.approved"}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: subscriptions.operators.coreos.com
spec:
  group: operators.coreos.com
  version: v1alpha1
  scope: Namespaced
  names:
    kind: Subscription
    listKind: SubscriptionList
    singular: subscription
    plural: subscriptions
    categories: [all, olm]
  subresources: {status: {}}
  validation:
    openAPIV3Schema:
      properties:
        spec: {type: object, required: [source, name]}
  additionalPrinterColumns:
  - {name: Package, type: string, JSONPath: ".spec.name"}
  - {name: Source, type: string, JSONPath: ".spec.source"}
  - {name: Channel, type: string, JSONPath: ".spec.channel"}
