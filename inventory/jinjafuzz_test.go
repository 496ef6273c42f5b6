package inventory

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// checkTemplate requires a value of the promised types, or a problem with a place and advice.
func checkTemplate(t *testing.T, host *Host, template string) {
	t.Helper()
	defer func() {
		if recovered := recover(); recovered != nil {
			t.Fatalf("%q: %v", template, recovered)
		}
	}()
	value, _, err := host.Lookup("x")
	checkTypes(t, value)
	if problem, ok := errors.AsType[*Error](err); err != nil &&
		(!ok || problem.Position.Line == 0 || !strings.Contains(problem.Message, "; ")) {
		t.Fatalf("%q: a problem without a place or advice: %v", template, err)
	}
	host.inventory.Referenced("x")
}

func FuzzJinja(f *testing.F) {
	variables := readTestdata(f, "jinja-variables.yml")
	for _, a := range ansibleAnswers(f) {
		f.Add(a.template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		if strings.Contains(template, "file") {
			t.Skip("it might read a file")
		}
		checkTemplate(t, hostWithX(variables, template), template)
	})
}

// Swapping words between real templates gets past the parser far more often than changing bytes does.
func TestShuffledTemplatesGiveAValueOrAProblem(t *testing.T) {
	variables, answers := readTestdata(t, "jinja-variables.yml"), ansibleAnswers(t)
	word := regexp.MustCompile(`'[^']*'|\w+`)
	words := []string{"-1", "9223372036854775807", "1e999", "''", "{}", "()", "omit", "ansible_facts", "hostvars.localhost"}
	for _, a := range answers {
		words = append(words, word.FindAllString(strings.ReplaceAll(a.template, "file", "env"), -1)...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		template := word.ReplaceAllStringFunc(answers[random.IntN(len(answers))].template, func(old string) string {
			if random.IntN(10) == 0 {
				return words[random.IntN(len(words))]
			}
			return old
		})
		checkTemplate(t, hostWithX(variables, template), template)
	}
}

func TestTheOrderOfLookupsNeverMatters(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	forms := []string{
		"%d", "{{ v%d }}", "a{{ v%d | default('d') }}", "{{ inventory_hostname }}{{ v%d }}", "{{ hostvars.h1.v%d | default('e') }}",
		"{{ hostvars[inventory_hostname].v%d is defined }}", "{{ group_names | length if v%d is defined else 0 }}",
	}
	const size = 5
	some := func(separator string) (text string) {
		for range random.IntN(size) {
			text += fmt.Sprintf("%sv%d=\""+forms[random.IntN(len(forms))]+`"`, separator, random.IntN(size), random.IntN(size))
		}
		return text
	}
	for range 200 {
		text := "h0\nh1" + some(" ") + "\n[g]\nh2\nh3" + some(" ") + "\nh4\n[g:vars]" + some("\n") + "\n[all:vars]" + some("\n") + some("\n")
		l := newLoader(nil)
		l.readINI("hosts", text)
		l.completeGroups()
		for _, i := range random.Perm(size * size) {
			host, name := fmt.Sprint("h", i/size), fmt.Sprint("v", i%size)
			got, _, gotErr := l.inventory.Host(host).Lookup(name)
			want, _, wantErr := l.inventory.WithFacts(nil).Host(host).Lookup(name)
			if !cmp.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s of %s is %v (%v), and when looked up first %v (%v), in:\n%s", name, host, got, gotErr, want, wantErr, text)
			}
		}
	}
}
