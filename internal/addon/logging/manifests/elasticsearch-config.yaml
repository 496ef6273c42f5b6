# These are the keys of Elasticsearch's ConfigMap.
elasticsearch.yml: {{ include "elasticsearch.yml" . | toYAML }}
log4j2.properties: {{ file "log4j2.properties" }}
