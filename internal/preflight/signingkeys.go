package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

func signingKeys(settings, main map[string]string) []string {
	if isNo(cmp.Or(settings["gpgcheck"], main["gpgcheck"], "0")) {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(settings["gpgkey"], ",", " "))
}

// keyScript asks only whether the key can be had, so it leaves trust to yum. The URL and the proxy may have passwords.
const keyScript = `# ask for a repository's key
[ -z "$1" ] || ! rpm -q "$1" > /dev/null || exit 0
curl --config - --silent --show-error --fail --location --insecure --max-time 30 --output /dev/null`

// keysAnswer fetches the keys of the planned repositories, which yum does only after its whole download.
func keysAnswer(ctx context.Context, s Subject, repositories []repository) error {
	var problems []error
	for _, r := range repositories {
		if !slices.ContainsFunc(s.Host.PlannedRepositories(), func(planned cluster.Repository) bool { return planned.ID == r.id }) {
			continue
		}
		for _, key := range r.keys {
			if strings.HasPrefix(key, "http") {
				problems = append(problems, keyAnswers(ctx, s, r, key))
			}
		}
	}
	return errors.Join(problems...)
}

func keyAnswers(ctx context.Context, s Subject, r repository, key string) error {
	imported := map[string]string{cluster.OriginKey: cluster.OriginKeyPackage}[key]
	result, err := s.Exec.Try(ctx, remote.Command{
		Script: keyScript, Args: []string{imported}, Stdin: fmt.Appendf(nil, "url = %q\nproxy = %q\n", key, r.proxy),
	})
	// yum may have a login for the proxy in settings of its own.
	if err != nil || result.Exit == 0 || strings.Contains(string(result.Stderr), "407") {
		return err
	}
	if imported == "" {
		s.notice("cannot fetch the GPG key of repository %s, so yum will fail unless the key is already imported: %s", r.id,
			strings.TrimSpace(string(result.Stderr)))
		return nil
	}
	problem := Refusal("Allow the host to reach that URL, or copy the key to the host and run `rpm --import` on it.",
		"cannot fetch the GPG key %s, which yum needs to verify the OKD packages", key)
	problem.Details = shell.LastLines(string(result.Stderr))
	return problem
}
