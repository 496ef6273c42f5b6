package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheClustersNameConfirms(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	path := filepath.Join(t.TempDir(), "answer")
	for answer, want := range map[string]bool{"api.example.com\n": true, "y\n": false, "api\n": false, "": false} {
		err := os.WriteFile(path, []byte(answer), 0o600)
		if err == nil {
			os.Stdin, err = os.Open(path)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := confirmByName("api.example.com", []string{"everything"}); got != want {
			t.Errorf("%q gave %v", answer, got)
		}
		os.Stdin.Close()
	}
}
