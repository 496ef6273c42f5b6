package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const repository = "../.."

var (
	invocation = regexp.MustCompile(`^\s*(?:\$ )?(?:sudo )?(?:[A-Z_]+=\S* )*(?:bin/)?shiftctl (.*)`)
	shellWords = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|console)\n(.*?)^```")
	quoted     = regexp.MustCompile("`(shiftctl [^`]+)`")
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
)

// invocationIn gives the arguments of a line that runs shiftctl, up to a comment, a pipe or a redirection.
func invocationIn(line string) (args []string, found bool) {
	match := invocation.FindStringSubmatch(line)
	if match == nil {
		return nil, false
	}
	for _, word := range shellWords.FindAllString(match[1], -1) {
		if strings.ContainsAny(word[:1], "#|<>&;") || strings.HasPrefix(word, "2>") {
			break
		}
		if len(word) > 1 && strings.ContainsAny(word[:1], `'"`) && word[0] == word[len(word)-1] {
			word = word[1 : len(word)-1]
		}
		args = append(args, word)
	}
	return args, true
}

func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(repository + "/docs/*.md")
	inDirectories, _ := filepath.Glob(repository + "/docs/*/*.md")
	pages := map[string]string{}
	for _, path := range slices.Concat(paths, inDirectories, []string{repository + "/README.md"}) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// connectsToNothing names what may really be run. Any other command is only parsed.
func connectsToNothing(cmd *cobra.Command) bool {
	name := strings.TrimPrefix(cmd.CommandPath(), "shiftctl ")
	return slices.Contains([]string{
		"validate", "plan", "render", "images", "packages", "explain", "version", "completion bash", "completion zsh", "completion fish",
	}, name) ||
		name == "inventory" && !cmd.Flags().Changed("from-cluster") ||
		name == "playbook" && (cmd.Flags().Changed("print") || cmd.Flags().Changed("list"))
}

// runOffline runs shiftctl in a directory that has the examples, with examples/hosts as hosts.
func runOffline(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, directory := range []string{"examples", "testdata/inventories"} {
		if err := os.CopyFS(filepath.Join(dir, directory), os.DirFS(filepath.Join(repository, directory))); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Link(filepath.Join(dir, "examples/hosts"), filepath.Join(dir, "hosts")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "shiftctl", args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) == 0 {
		t.Errorf("shiftctl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func TestTheManualsExamples(t *testing.T) {
	ran, parsed := 0, 0
	for path, page := range manualPages(t) {
		for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
				args, found := invocationIn(line)
				if !found {
					continue
				}
				switch cmd, err := parse(args); {
				case err != nil:
					t.Errorf("%s: %s: %v", path, strings.TrimSpace(line), err)
				case connectsToNothing(cmd):
					runOffline(t, args...)
					ran++
				default:
					parsed++
				}
			}
		}
	}
	if t.Logf("%d run, %d parsed", ran, parsed); ran == 0 || parsed == 0 {
		t.Error("the examples were not found")
	}
}

// A command within a sentence may lack its arguments, so only its names are looked at.
func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, span := range quoted.FindAllStringSubmatch(page, -1) {
			args, _ := invocationIn(span[1])
			root := rootCommand()
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(args)
			if err != nil {
				if args[0] != strings.ToUpper(args[0]) {
					t.Errorf("%s: %s: %v", path, span[0], err)
				}
				continue
			}
			for _, word := range rest {
				name, _, _ := strings.Cut(word, "=")
				if flag, isFlag := strings.CutPrefix(name, "--"); isFlag && flag != "help" && cmd.Flags().Lookup(flag) == nil {
					t.Errorf("%s: %s: there is no %s", path, span[0], name)
				}
			}
		}
	}
}

func TestTheManualsLoneFlagsExist(t *testing.T) {
	// These are other programs'.
	flags := []string{"tags"}
	for _, cmd := range everyCommand(rootCommand()) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
	}
	for path, page := range manualPages(t) {
		for _, match := range regexp.MustCompile("`--([a-z-]+)").FindAllStringSubmatch(page, -1) {
			if !slices.Contains(flags, match[1]) && !strings.HasSuffix(path, "/variables.md") {
				t.Errorf("%s: no command has --%s", path, match[1])
			}
		}
	}
}

func TestTheTroubleshootingPageQuotesRealMessages(t *testing.T) {
	_, table, _ := strings.Cut(manualPages(t)[repository+"/docs/troubleshooting.md"], "## By message")
	table, _, _ = strings.Cut(table, "\n## ")
	path, _ := exec.LookPath("shiftctl")
	program, err := os.ReadFile(path)
	if err != nil || table == "" {
		t.Fatalf("the program or the table is missing: %v", err)
	}
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, message := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			if !bytes.Contains(program, []byte(message[1])) {
				t.Errorf("no message has %s", message[0])
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, punctuation := manualPages(t), regexp.MustCompile(`[^-\w ]`)
	changelog, err := os.ReadFile(repository + "/CHANGELOG.md")
	if err != nil {
		t.Fatal(err)
	}
	pages[repository+"/CHANGELOG.md"] = string(changelog)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.Contains(anchors, match[2]) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
		if name := strings.TrimPrefix(path, repository+"/"); strings.HasPrefix(name, "docs/") &&
			!strings.Contains(pages[repository+"/README.md"], "("+name) {
			t.Errorf("the README does not lead to %s", name)
		}
	}
}

func TestTheExampleInventories(t *testing.T) {
	for name, files := range map[string][]string{
		"one-host": {"okd.example.com/etc/origin/node/pods/etcd.yaml"},
		"ha": {
			"lb.example.com/etc/haproxy/haproxy.cfg", "etcd3.example.com/etc/etcd/etcd.conf",
			"master3.example.com/etc/origin/master/master-config.yaml",
		},
		"mixed-runtimes": {
			"node1.example.com/etc/sysconfig/docker", "node2.example.com/etc/sysconfig/docker", "node3.example.com/etc/crio/crio.conf",
		},
		"disconnected": {"node1.example.com/etc/yum.repos.d/okd.repo"},
	} {
		source, out := "testdata/inventories/"+name, filepath.Join(t.TempDir(), "out")
		if verdict := runOffline(t, "validate", "-i", source); verdict != "The inventory is valid.\n" {
			t.Errorf("%s: %s", name, verdict)
		}
		runOffline(t, "render", "-i", source, "--out", out)
		for _, file := range files {
			if _, err := os.Stat(filepath.Join(out, "hosts", file)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for image := range strings.Lines(runOffline(t, "images", "-i", "testdata/inventories/disconnected")) {
		if !strings.HasPrefix(image, "mirror.example.com:5000/") {
			t.Errorf("a disconnected site cannot get %s", image)
		}
	}
}
