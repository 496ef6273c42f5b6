package main

import (
	"context"
	"fmt"
	"net"
	"strconv"

	legacyconfig "github.com/openshift/api/legacyconfig/v1"
	"golang.org/x/sync/errgroup"
)

// apiServerAddress is where kube-apiserver listens, behind the front. It keeps the configured port,
// because that is the one that it publishes as the endpoint of the service "kubernetes".
const apiServerAddress = "127.0.0.2"

func runAPI(ctx context.Context, configPath, logLevel string) error {
	config, err := readMasterConfig(configPath)
	if err != nil {
		return err
	}
	address, port, err := net.SplitHostPort(config.ServingInfo.BindAddress)
	if err != nil {
		return fmt.Errorf("servingInfo.bindAddress: %w", err)
	}
	front, err := newFront(config, net.JoinHostPort(apiServerAddress, port))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if len(config.EtcdClientInfo.URLs) > 1 {
		relay, err := newEtcdRelay(config.EtcdClientInfo)
		if err != nil {
			return err
		}
		config.EtcdClientInfo = relay.connection()
		group.Go(func() error { return relay.serve(ctx) })
	}
	group.Go(func() error { return runComponent(ctx, "kube-apiserver", apiServerFlags(config, port, logLevel)) })
	group.Go(func() error {
		if err := createBootstrapObjects(ctx, front.asMaster); err != nil {
			return err
		}
		return front.serve(ctx, address, port)
	})
	return group.Wait()
}

func apiServerFlags(c *legacyconfig.MasterConfig, port, logLevel string) []string {
	kubernetes, headers := c.KubernetesMasterConfig, c.AuthConfig.RequestHeader
	flags := commandLine(map[string]string{
		"v":                    logLevel,
		"bind-address":         apiServerAddress,
		"secure-port":          port,
		"insecure-port":        "0",
		"advertise-address":    kubernetes.MasterIP,
		"tls-cert-file":        c.ServingInfo.CertFile,
		"tls-private-key-file": c.ServingInfo.KeyFile,
		"client-ca-file":       c.ServingInfo.ClientCA,
		"authorization-mode":   "Node,RBAC",
		"allow-privileged":     "true",
		// 3.11 lets critical pods run in openshift-* namespaces, and this plugin only in kube-system.
		"disable-admission-plugins": "Priority",

		"service-cluster-ip-range": kubernetes.ServicesSubnet,
		"service-node-port-range":  kubernetes.ServicesNodePortRange,

		"etcd-servers":  commaList(c.EtcdClientInfo.URLs),
		"etcd-cafile":   c.EtcdClientInfo.CA,
		"etcd-certfile": c.EtcdClientInfo.CertFile,
		"etcd-keyfile":  c.EtcdClientInfo.KeyFile,
		"etcd-prefix":   c.EtcdStorageConfig.KubernetesStoragePrefix,

		"kubelet-port":                  strconv.Itoa(int(c.KubeletClientInfo.Port)),
		"kubelet-certificate-authority": c.KubeletClientInfo.CA,
		"kubelet-client-certificate":    c.KubeletClientInfo.CertFile,
		"kubelet-client-key":            c.KubeletClientInfo.KeyFile,

		"proxy-client-cert-file":             c.AggregatorConfig.ProxyClientInfo.CertFile,
		"proxy-client-key-file":              c.AggregatorConfig.ProxyClientInfo.KeyFile,
		"requestheader-client-ca-file":       headers.ClientCA,
		"requestheader-allowed-names":        commaList(headers.ClientCommonNames),
		"requestheader-username-headers":     commaList(headers.UsernameHeaders),
		"requestheader-group-headers":        commaList(headers.GroupHeaders),
		"requestheader-extra-headers-prefix": commaList(headers.ExtraHeaderPrefixes),
	}, kubernetes.APIServerArguments)
	for _, file := range c.ServiceAccountConfig.PublicKeyFiles {
		flags = append(flags, "--service-account-key-file="+file)
	}
	return flags
}
