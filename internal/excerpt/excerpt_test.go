package excerpt

import (
	"slices"
	"strings"
	"testing"
)

func TestTheLinesThatNameTheCause(t *testing.T) {
	const trace = "goroutine 1 [running]:\nmain.main(0xc42, 0x1)\n\t/go/src/main.go:41 +0x2a\n"
	for log, want := range map[string][]string{
		"E0101 old\nE0101 newer\nI0101 chatter\nF0101 no etcd\n" + strings.Repeat(trace, 50): {"E0101 newer", "F0101 no etcd"},
		"2019-01-01 00:00:00.1 C | etcdmain: bind: cannot assign requested address\nbye\n": {
			"2019-01-01 00:00:00.1 C | etcdmain: bind: cannot assign requested address",
		},
		"flag is unknown\nW0101 cni.go:172] Unable to update cni config: No networks found in /etc": {"flag is unknown"},
	} {
		if got := Fatal(log); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Errors("E0101 a\nI0101 b\nE0101 c\nE0101 k.go:1] node \"n\" not found\n", 1); !slices.Equal(got, []string{"E0101 c"}) {
		t.Errorf("got %q", got)
	}
}

func TestALongLineIsNotCutInsideAWord(t *testing.T) {
	kept := strings.Repeat("x", 790) + " a-secret-that-spans-the-limit"
	if got := Last(kept+" and more", 1); got[0] != kept+" ..." {
		t.Errorf("got %q", got[0][780:])
	}
}
