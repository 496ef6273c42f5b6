package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/term"
)

// interactive is true when a question would be both seen and answered.
func interactive() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

var askingSecret atomic.Bool

// keepTerminal returns what turns the echo back on, should a signal end the
// run while a passphrase is being asked for.
func keepTerminal() (restore func()) {
	state, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return func() {}
	}
	return func() {
		// Only then: a job in the background is stopped for touching the terminal.
		if askingSecret.Load() {
			_ = term.Restore(int(os.Stdin.Fd()), state) // nothing more can be done for it
		}
	}
}

func askSecret(prompt string) (string, error) {
	askingSecret.Store(true)
	defer askingSecret.Store(false)
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	secret, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(secret), err
}

func confirmer(heading string) func(changes []string) bool {
	return func(changes []string) bool {
		fmt.Fprintf(os.Stderr, "%s:\n  %s\nContinue? [y/N] ", heading, strings.Join(changes, "\n  "))
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer = strings.ToLower(strings.TrimSpace(answer))
		return answer == "y" || answer == "yes"
	}
}

// confirmByName is for what cannot be undone, where a habitual y must not do.
func confirmByName(name string, losses []string) bool {
	fmt.Fprintf(os.Stderr, "This permanently destroys:\n  %s\nTo continue, type the cluster name, %s: ", strings.Join(losses, "\n  "), name)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return strings.TrimSpace(answer) == name
}

func askFor(flag, prompt, alternative string) (string, error) {
	if !interactive() {
		return "", fmt.Errorf("%s needs a terminal; put the password in a file, and pass it with %s", flag, alternative)
	}
	return askSecret(prompt)
}
