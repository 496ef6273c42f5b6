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
		Short: "Write a first inventory",
		Long: `Init writes a short inventory for OKD, with an administrator whose password it shows once.
On a terminal it asks for what is missing. It connects to nothing, and overwrites nothing.

Without --infra the masters run the routers and the registry, and without --nodes the applications too.`,
		Example: "  shiftctl init --masters m1.example.com --nodes n1.example.com,n2.example.com --domain apps.example.com --out first-hosts",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.masters, "masters", nil, "`hosts` of the control plane and etcd: one, or three to survive the loss of one")
	flags.StringSliceVar(&f.nodes, "nodes", nil, "`hosts` for applications")
	flags.StringSliceVar(&f.infra, "infra", nil, "`hosts` for the routers, the registry and monitoring")
	flags.StringVar(&f.balancer, "lb", "", "`host` on which to set up a load balancer for the API")
	flags.StringVar(&f.api, "api", "", "`name` of the API's load balancer, if that is not the one of --lb")
	flags.StringVar(&f.domain, "domain", "", "`domain` of routes, such as apps.example.com")
	flags.StringVarP(&f.user, "user", "u", "root", "`user` to log in to the hosts as; any but root needs sudo")
	flags.StringVar(&f.out, "out", "hosts", "new `file` to write, with the mode 0600")
	f.output.register(cmd)
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command) error {
	if err := refuseEmpty(cmd.Flags(), "out"); err != nil {
		return err
	}
	if _, err := os.Lstat(f.out); err == nil {
		return fmt.Errorf("%s exists, and init overwrites nothing; name another file with --out", f.out)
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
			failure = errors.New("there was no answer, so nothing is written")
		}
		return answer
	}
	if len(f.masters) == 0 {
		f.masters = []string{ask("Masters (one host, or three)")}
	}
	if !nodesGiven {
		f.nodes = []string{ask("Nodes for applications (none runs them on the masters)")}
	}
	if len(typedNames(f.masters...)) > 1 && f.balancer+f.api == "" {
		f.balancer = ask("A host for the API's load balancer")
	}
	if f.domain == "" {
		f.domain = ask("Domain of routes, such as apps.example.com")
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
