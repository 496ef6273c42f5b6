package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/command/certs"
	"github.com/shiftctl/shiftctl/phases"
)

func certsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "Check and renew certificates, approve kubelet CSRs, rotate CAs",
		Long: `These commands read the certificates from the hosts, and do not regenerate configuration from
the inventory. They also work on a cluster that openshift-ansible installed. All except approve
work with the API down.`,
		Example: "  shiftctl certs check -i hosts\n  shiftctl certs renew -i hosts",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("certs needs a subcommand: check, renew, approve or rotate-ca; see `shiftctl certs --help`")
		},
	}
	cmd.AddCommand(certsCheckCommand(), certsRenewCommand(), certsApproveCommand(), certsRotateCommand())
	return cmd
}

func certsCheckCommand() *cobra.Command {
	var f runFlags
	return f.runs(&cobra.Command{
		Use:   "check -i INVENTORY",
		Short: "List the cluster's certificates by expiry date",
		Long: `Check lists every certificate and kubeconfig on the hosts and in the installer's secrets,
earliest expiry first. It changes nothing.

Exit status: 2 if a certificate in use expires within --days, 4 if a host was unreachable.`,
		Example: "  shiftctl certs check -i hosts\n  shiftctl certs check -i hosts --days 90 -o json",
		Args:    noArguments,
	}, certsCheckOperation(), func(cmd *cobra.Command) {
		f.registerQuiet(cmd)
		f.selection.registerLimit(cmd)
	})
}

func certsCheckOperation() operation {
	var days int
	return operation{
		name: "certs check", neverResumed: true,
		flags: func(flags *pflag.FlagSet) {
			flags.IntVar(&days, "days", 30, "fail if a certificate expires within this `number` of days")
		},
		plan: func(r request) (*phases.Plan, error) {
			return r.selected(phases.CheckCertificates(r.inv, days, r.options))
		},
	}
}

func certsRenewCommand() *cobra.Command {
	var f runFlags
	return f.runs(&cobra.Command{
		Use:   "renew -i INVENTORY",
		Short: "Renew all certificates signed by the cluster's CAs, including expired ones",
		Long: `Renew backs up the old certificates on each host, reissues them with the same keys and names,
and restarts the components that use them. On a healthy cluster it asks for confirmation, and
restarts one server at a time. If the cluster is down, it starts with etcd and works upwards.

Pods and their data are kept; only their containers restart.`,
		Example: "  shiftctl certs renew -i hosts\n  shiftctl certs renew -i hosts --only router,registry\n" +
			"  shiftctl certs renew -i hosts --within 60 --yes --quiet",
		Args: noArguments,
	}, certsRenewOperation(), func(cmd *cobra.Command) {
		f.registerChanging(cmd, "do not ask before restarting cluster components")
		f.registerQuiet(cmd)
		f.selection.registerLimit(cmd)
	})
}

func certsRenewOperation() operation {
	var asked phases.Renewal
	var days int
	return operation{
		name: "certs renew",
		flags: func(flags *pflag.FlagSet) {
			flags.StringSliceVar(&asked.Parts, "only", nil,
				"renew only these certificate `groups`: etcd, master, node, router, registry, service, named")
			flags.IntVar(&days, "within", 0, "renew only certificates that expire within this `number` of days")
			flags.BoolVar(&asked.Force, "force", false, "renew all certificates, even those that were issued recently")
		},
		plan: func(r request) (*phases.Plan, error) {
			if err := errors.Join(r.without("phase", "from", "skip-phase"), refuseEmpty(r.cmd.Flags(), "only")); err != nil {
				return nil, err
			}
			if r.cmd.Flags().Changed("within") {
				asked.WithinDays = &days
			}
			return r.selected(phases.RenewCertificates(r.inv, asked, r.options))
		},
	}
}

func certsApproveCommand() *cobra.Command {
	var f runFlags
	return f.runs(&cobra.Command{
		Use:   "approve -i INVENTORY",
		Short: "Approve pending kubelet CSRs from the inventory's nodes",
		Long: `Approve compares each pending kubelet certificate signing request (CSR) with the names and
addresses of its host, over SSH, and approves the CSRs that match. It lists the CSRs that it
leaves pending.

It restarts nothing and does not ask for confirmation, so it can run from cron.`,
		Example: "  shiftctl certs approve -i hosts",
		Args:    noArguments,
	}, certsApproveOperation(), func(cmd *cobra.Command) {
		cmd.Flags().BoolVarP(&f.run.Check, "check", "C", false, "dry run: list the CSRs that would be approved, and approve nothing")
		f.registerQuiet(cmd)
		f.selection.registerLimit(cmd)
	})
}

// certsApproveOperation is passed over by resume, which a run from cron must not lead away from a failed install.
func certsApproveOperation() operation {
	return operation{name: "certs approve", neverResumed: true, plan: func(r request) (*phases.Plan, error) {
		return r.selected(phases.ApproveRequests(r.inv, r.options))
	}}
}

func certsRotateCommand() *cobra.Command {
	var f runFlags
	return f.runs(&cobra.Command{
		Use:   "rotate-ca -i INVENTORY",
		Short: "Replace the cluster's CAs, even if they have expired or their keys are lost",
		Long: `Rotate-ca replaces CAs in three phases. The trust phase makes the cluster trust both the old and
the new CA, reissue replaces every certificate that the old CA signed, and drop removes the old
CA. Servers, clients and service accounts get new keys, so leaked keys stop working.

It asks for confirmation, because it restarts every cluster component. It stops after trust and
after reissue, and lists the clients and pods that are not ready for the next phase. Continue
with --phase reissue, and then --phase drop. If the CA has expired, all three phases run at
once. If a phase is interrupted, repeat the command.`,
		Example: "  shiftctl certs rotate-ca -i hosts\n  shiftctl certs rotate-ca -i hosts --phase reissue\n" +
			"  shiftctl certs rotate-ca -i hosts --phase drop",
		Args: noArguments,
	}, certsRotateOperation(), func(cmd *cobra.Command) {
		cmd.Flags().StringSliceVar(&f.selection.Phases, "phase", nil, "run only these `phases`: trust, reissue, drop")
		f.registerChanging(cmd, "do not ask before replacing the CAs")
	})
}

func certsRotateOperation() operation {
	var cas []string
	return operation{
		name: "certs rotate-ca", phaseNames: func(*cobra.Command) []string { return certs.RotationPhases },
		flags: func(flags *pflag.FlagSet) {
			flags.StringSliceVar(&cas, "ca", nil, "replace only these `CAs`: cluster, etcd, service, front-proxy")
		},
		heading: func([]string) string { return "This replaces CAs and restarts every cluster component" },
		plan: func(r request) (*phases.Plan, error) {
			if err := errors.Join(r.without("limit"), refuseEmpty(r.cmd.Flags(), "ca")); err != nil {
				return nil, err
			}
			return r.selected(phases.RotateCAs(r.inv, cas, r.options))
		},
	}
}
