package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"

	legacyconfig "github.com/openshift/api/legacyconfig/v1"
	"golang.org/x/sync/errgroup"
)

// runControllers answers probes from the start and waits for the API, as 3.11 does.
// Left to itself, kube-controller-manager would give up after ten seconds.
func runControllers(ctx context.Context, configPath, listen, logLevel string) error {
	config, err := readMasterConfig(configPath)
	if err != nil {
		return err
	}
	probes, err := url.Parse(listen)
	if err != nil {
		return err
	}
	pair, err := loadPair(config.ServingInfo.CertInfo)
	if err != nil {
		return err
	}
	apiClient, err := newAPIClient(config.MasterClients.OpenShiftLoopbackKubeConfig)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		mux := http.NewServeMux()
		mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
		return serveTLS(ctx, mux, &tls.Config{Certificates: []tls.Certificate{pair}}, probes.Port(), probes.Hostname())
	})
	group.Go(func() error {
		err := retry(ctx, "reach the API", func() error {
			status, _, err := apiClient.get(ctx, "/healthz/ready")
			if err == nil && status != http.StatusOK {
				return fmt.Errorf("/healthz/ready answers %d", status)
			}
			return err
		})
		if err != nil {
			return err
		}
		group.Go(func() error { return runComponent(ctx, "kube-scheduler", schedulerFlags(config, logLevel)) })
		return runComponent(ctx, "kube-controller-manager", controllerManagerFlags(config, logLevel))
	})
	return group.Wait()
}

func controllerManagerFlags(c *legacyconfig.MasterConfig, logLevel string) []string {
	return commandLine(map[string]string{
		"v":                                logLevel,
		"port":                             "0",
		"secure-port":                      "0",
		"kubeconfig":                       c.MasterClients.OpenShiftLoopbackKubeConfig,
		"root-ca-file":                     c.ServiceAccountConfig.MasterCA,
		"service-account-private-key-file": c.ServiceAccountConfig.PrivateKeyFile,
		"pod-eviction-timeout":             c.KubernetesMasterConfig.PodEvictionTimeout,
		"controllers":                      "*,-ttl",
	}, c.KubernetesMasterConfig.ControllerArguments)
}

func schedulerFlags(c *legacyconfig.MasterConfig, logLevel string) []string {
	return commandLine(map[string]string{
		"v":                  logLevel,
		"port":               "0",
		"secure-port":        "0",
		"kubeconfig":         c.MasterClients.OpenShiftLoopbackKubeConfig,
		"policy-config-file": c.KubernetesMasterConfig.SchedulerConfigFile,
	}, c.KubernetesMasterConfig.SchedulerArguments)
}
