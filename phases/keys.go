package phases

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// onAnyMaster reads a file that they share. It is nil if none has it.
func (r *run) onAnyMaster(ctx context.Context, path string) ([]byte, error) {
	for _, master := range r.mastersByName() {
		if content, err := master.on.ReadFile(ctx, path); content != nil || err != nil {
			return content, err
		}
	}
	return nil, nil
}

// takeKeptFiles lets the masters stand in for the bastion, where it no longer has the operator's certificates.
func (r *run) takeKeptFiles(ctx context.Context) error {
	filled, err := r.cluster.WithKeptFiles(func(path string) ([]byte, error) { return r.onAnyMaster(ctx, path) })
	if err != nil {
		return err
	}
	r.setCluster(filled)
	// Nodes that have joined go on trusting the bundle that they were given.
	bundle := r.control.stored[pki.CABundle]
	if !r.hasRun() {
		bundle = filled.Certificates.AlsoTrusted()
		if own := filled.Certificates.OwnCA; own != nil {
			bundle = slices.Concat(bundle, []byte("\n"), own.Cert, []byte("\n"), r.control.stored[pki.CABundle])
		}
	}
	return checks.NamedCertificatesFit(filled, bundle)
}

func (r *run) keyPolicy() pki.Policy {
	settings := r.cluster.Master
	policy := pki.Policy{CADays: settings.CADays, LeafDays: settings.CertificateDays, EtcdDays: settings.EtcdDays, OwnCA: r.cluster.Certificates.OwnCA}
	if r.command != scaleupCommand {
		// A new master trusts what its peers do.
		policy.AlsoTrusted = r.cluster.Certificates.AlsoTrusted()
	}
	return policy
}

func (r *run) keyHolders() (holders []pki.Holder) {
	for _, s := range r.holders {
		holders = append(holders, pki.Holder{
			Name: s.Name, Roles: s.roles(), Stored: s.stored,
			Hostname: s.Facts.Hostname, IP: s.Facts.IP, EtcdIP: s.EtcdIP(), APINames: r.cluster.APINames(s.Host),
		})
	}
	return holders
}

// useKeys takes each holder's material, by its name, and reaches the APIs and etcd with it.
func (r *run) useKeys(all map[string]pki.Material) (err error) {
	for _, s := range r.holders {
		s.material = all[s.Name]
		if !s.IsMaster {
			continue
		}
		if s.api.Client, err = s.client(s.material, r.cluster.Master.APIPort); err != nil {
			return err
		}
	}
	r.material, r.api.Client = r.mastersByName()[0].material, r.control.api.Client
	r.bootstrapToken = r.readBootstrapToken
	return r.reachEtcd()
}

// reachServers is for a command that signs nothing, and so can do without a CA's key. openshift-ansible keeps etcd's on one host.
func (r *run) reachServers(ctx context.Context) error {
	if err := r.refuseRotation(ctx); err != nil {
		return err
	}
	return (&renewer{run: r}).findCAs(ctx)
}

// completeKeys finds the cluster's keys and secrets, and makes the missing ones in memory.
func (r *run) completeKeys(ctx context.Context) error {
	if err := r.refuseRotation(ctx); err != nil {
		return err
	}
	all, err := pki.Complete(r.keyPolicy(), r.keyHolders(), r.established(), time.Now())
	if err != nil {
		return asProblems(err)
	}
	if err := r.useKeys(all); err != nil {
		return err
	}
	for _, master := range r.mastersByName() {
		if r.sessionSecrets, err = master.on.ReadFile(ctx, render.SessionSecretsPath); err != nil || render.AreSessionSecrets(r.sessionSecrets) {
			return err
		}
	}
	// New ones only end the logins that are in progress.
	r.sessionSecrets = render.SessionSecrets(cluster.SessionKey{Authentication: r.newSecret(), Encryption: r.newSecret()})
	return nil
}

func asProblems(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var problems []error
		for _, part := range joined.Unwrap() {
			problems = append(problems, asProblems(part))
		}
		return errors.Join(problems...)
	}
	if refusal, ok := errors.AsType[*pki.Refusal](err); ok {
		return &engine.Problem{Host: refusal.Host, Cause: refusal.Cause, Details: refusal.Details, Fix: refusal.Fix}
	}
	return err
}

// newSecret has 32 characters, which is a length that AES takes.
func (r *run) newSecret() string {
	secret := (rand.Text() + rand.Text())[:32]
	r.redactor.Add(secret)
	return secret
}
