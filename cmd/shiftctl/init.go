package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/starter"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// initFlags hold the answers as they were typed.
type initFlags struct {
	masters, infra, nodes            []string
	balancer, api, domain, user, out string
	output                           outputFlag
}

func initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init --masters HOSTS --nodes HOSTS --domain DOMAIN",
		Short: "Generate a starter inventory",
		Long: `Init writes a short OKD inventory with one administrator, and prints that user's password once.
In a terminal it asks for missing values. It connects to no host and overwrites no file.

Without --infra, the masters run the routers and the registry. Without --nodes, they also run
the applications.`,
		Example: "  shiftctl init --masters m1.example.com --nodes n1.example.com,n2.example.com --domain apps.example.com --out first-hosts",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.masters, "masters", nil, "master `hosts`, which also run etcd: one, or three for high availability")
	flags.StringSliceVar(&f.nodes, "nodes", nil, "worker `hosts` for applications")
	flags.StringSliceVar(&f.infra, "infra", nil, "infra `hosts` for the routers, the registry and monitoring")
	flags.StringVar(&f.balancer, "lb", "", "`host` on which to set up a load balancer for the API")
	flags.StringVar(&f.api, "api", "", "DNS `name` of the API load balancer, if it is not the --lb host")
	flags.StringVar(&f.domain, "domain", "", "wildcard `domain` for routes, such as apps.example.com")
	flags.StringVarP(&f.user, "user", "u", "root", "`user` to log in as over SSH")
	flags.StringVar(&f.out, "out", "hosts", "new `file` to write, with mode 0600")
	f.output.register(cmd)
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command) error {
	if err := refuseEmpty(cmd.Flags(), "out"); err != nil {
		return err
	}
	if _, err := os.Lstat(f.out); err == nil {
		return fmt.Errorf("%s already exists, and init does not overwrite files; name another file with --out", f.out)
	}
	if interactive() {
		if err := f.askForTheRest(cmd.Flags().Changed("nodes")); err != nil {
			return err
		}
	}
	first, err := starter.New(starter.Answers{
		Masters: typedNames(f.masters...), Infra: typedNames(f.infra...), Nodes: typedNames(f.nodes...),
		Balancer: strings.Join(typedNames(f.balancer), " "), API: strings.Join(typedNames(f.api), " "),
		Domain: strings.TrimPrefix(strings.Join(typedNames(f.domain), " "), "*."), User: f.user,
	})
	if err == nil {
		err = refuseProblems(first.Text)
	}
	if err == nil {
		err = writePrivate(f.out, []byte(first.Text), false)
	}
	if err != nil {
		return err
	}
	if f.output.json {
		return report.WriteJSON(os.Stdout, map[string]any{
			"path": f.out, "server": first.Server, "user": starter.Administrator, "password": first.Password,
		})
	}
	_, err = fmt.Printf("Wrote %[1]s.\n\nThe password of %[2]s is shown only this once: %[3]s\n\nNext:\n  shiftctl install -i %[1]s\n"+
		"  oc login %[4]s -u %[2]s\n",
		f.out, starter.Administrator, first.Password, first.Server)
	return err
}

// typedNames takes lists as people type them: with commas or blanks, capitals, or the last dot of a full name.
func typedNames(lists ...string) (names []string) {
	for _, name := range strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(lists, " ")), ",", " ")) {
		names = append(names, strings.TrimSuffix(name, "."))
	}
	return names
}

func (f *initFlags) askForTheRest(nodesGiven bool) (failure error) {
	terminal := bufio.NewReader(os.Stdin)
	ask := func(question string) string {
		if failure != nil {
			return ""
		}
		fmt.Fprint(os.Stderr, question+": ")
		answer, err := terminal.ReadString('\n')
		if err != nil {
			failure = errors.New("no answer was given, so no inventory was written")
		}
		return answer
	}
	if len(f.masters) == 0 {
		f.masters = []string{ask("Masters (one host, or three)")}
	}
	if !nodesGiven {
		f.nodes = []string{ask("Worker nodes (leave empty to run applications on the masters)")}
	}
	if len(typedNames(f.masters...)) > 1 && f.balancer+f.api == "" {
		f.balancer = ask("Host for the API load balancer")
	}
	if f.domain == "" {
		f.domain = ask("Wildcard domain for routes, such as apps.example.com")
	}
	return failure
}

// refuseProblems finds the answers that do not fit together. Their lines are in no file yet.
func refuseProblems(text string) error {
	inv, err := inventory.ParseINI("", text)
	if err != nil {
		return err
	}
	var problems []error
	for _, problem := range phases.Validate(inv) {
		problems = append(problems, phases.Problem{Message: problem.Message, Fix: problem.Fix})
	}
	return errors.Join(problems...)
}
