package guard

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnUpgradeGoesOnlyForwardWithinItsRelease(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"3.11.98-1.git.0.0cbaff3.el7", "3.11.117-1.git.0.14e54a3.el7", "<nil>"},
		{"3.11.117-1.el7", "3.11.117", "<nil>"},
		{"3.11.117-1.el7", "3.11.117-2.el7", "<nil>"},
		{"v3.11.117", "v3.11", "<nil>"},
		{"v3.11", "v3.11.0", "<nil>"},
		{"", "v3.2.32", "<nil>"},
		{"3.11.117-1.el7", "3.11.98", "downgrade"},
		{"3.11.117-2.el7", "3.11.117-1.el7", "downgrade"},
		{"3.10.181-1.el7", "3.11", "another minor release"},
		{"3.2.32", "v3.3.11", "another minor release"},
	} {
		if got := fmt.Sprint(NoDowngrade("host", "it", test.from, test.to)); !strings.Contains(got, test.want) {
			t.Errorf("from %s to %s: %s, want %s", test.from, test.to, got, test.want)
		}
	}
}

func TestTheImagesAreNotOfAnEarlierBuildThanThePackages(t *testing.T) {
	for tag, refused := range map[string]bool{
		"v3.11": false, "v3.11.117": false, "v3.11.117-2": false, "v3.11.219": false, "v3.11.98": true, "v3.11.98-200": true,
	} {
		if err := ImagesKeepUp("3.11.117-1.git.0.14e54a3.el7", tag); (err != nil) != refused {
			t.Errorf("%s: %v", tag, err)
		}
	}
}
