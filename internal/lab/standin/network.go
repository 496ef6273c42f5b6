package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sync/errgroup"
)

// runNetwork runs a node's service proxy and cluster DNS.
func runNetwork(ctx context.Context, configPath, kubeconfig string) error {
	config, err := readNodeConfig(configPath)
	if err != nil {
		return err
	}
	apiClient, err := newAPIClient(kubeconfig)
	if err != nil {
		return err
	}
	socket, err := net.ListenPacket("udp4", config.DNSBindAddress)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	group.Go(func() error { return serviceDNS{config.DNSDomain, apiClient}.serve(ctx, socket) })
	group.Go(func() error { return directDnsmasq(ctx, config.DNSDomain, config.DNSBindAddress) })
	group.Go(func() error {
		return runComponent(ctx, "kube-proxy", append(commandLine(map[string]string{
			"kubeconfig":              kubeconfig,
			"hostname-override":       config.NodeName,
			"iptables-sync-period":    config.IPTablesSyncPeriod,
			"iptables-masquerade-bit": "0",
			// The size of the connection table is the machine's to set.
			"conntrack-max-per-core": "0",
		}, config.ProxyArguments), "--resource-container="))
	})
	return group.Wait()
}

// directDnsmasq keeps telling dnsmasq where the cluster's names are, as it forgets at a restart.
func directDnsmasq(ctx context.Context, domain, address string) error {
	for {
		err := retry(ctx, "direct dnsmasq", func() error {
			out, err := exec.CommandContext(ctx, "dbus-send", "--system", "--print-reply", "--dest=uk.org.thekelleys.dnsmasq",
				"/uk/org/thekelleys/dnsmasq", "uk.org.thekelleys.SetDomainServers",
				"array:string:/"+domain+"/"+strings.Replace(address, ":", "#", 1)).CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Second):
		}
	}
}

// serviceDNS knows SERVICE.NAMESPACE.svc.DOMAIN for services with a cluster IP, and no other name.
type serviceDNS struct {
	domain string
	api    apiClient
}

func (d serviceDNS) serve(ctx context.Context, socket net.PacketConn) error {
	buffer := make([]byte, 4096)
	for {
		size, client, err := socket.ReadFrom(buffer)
		if err != nil {
			return err
		}
		var query dnsmessage.Message
		if query.Unpack(buffer[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if reply, err := d.answer(ctx, query).Pack(); err == nil {
			_, _ = socket.WriteTo(reply, client) // A client that misses it asks again.
		}
	}
}

func (d serviceDNS) answer(ctx context.Context, query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	reply := &dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: query.ID, Response: true, Authoritative: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true,
		},
		Questions: query.Questions,
	}
	switch address, err := d.lookup(ctx, strings.ToLower(question.Name.String())); {
	case err != nil:
		reply.RCode = dnsmessage.RCodeServerFailure
	case !address.Is4():
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 30},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	return reply
}

// lookup gives the zero address for a name that does not exist.
func (d serviceDNS) lookup(ctx context.Context, name string) (netip.Addr, error) {
	name, inDomain := strings.CutSuffix(name, ".svc."+d.domain+".")
	labels := strings.Split(name, ".")
	if !inDomain || len(labels) != 2 {
		return netip.Addr{}, nil
	}
	status, body, err := d.api.get(ctx, "/api/v1/namespaces/"+url.PathEscape(labels[1])+
		"/services?fieldSelector=metadata.name="+url.QueryEscape(labels[0]))
	if err != nil {
		return netip.Addr{}, err
	}
	if status != http.StatusOK {
		return netip.Addr{}, fmt.Errorf("listing services: status %d", status)
	}
	var services struct {
		Items []struct{ Spec struct{ ClusterIP string } }
	}
	if err := json.Unmarshal(body, &services); err != nil || len(services.Items) == 0 {
		return netip.Addr{}, err
	}
	address, _ := netip.ParseAddr(services.Items[0].Spec.ClusterIP) // A headless service has none.
	return address, nil
}
