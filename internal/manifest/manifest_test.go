package manifest

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/render"
)

func document(text string, data any) render.Object {
	return In(fstest.MapFS{"manifests/a.yaml": {Data: []byte(text)}}).Document("a.yaml", data)
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"", "yes", "0755", "a: b\n---\nc: [", `"'#`, "{{ . }}", "__7b2276223a317d__", "*x"} {
		got := document("whole: {{ . }}\npart: <{{ . }}>\nkey-{{ . }}: [{{ . }}]", text)
		if diff := cmp.Diff(render.Object{"whole": text, "part": "<" + text + ">", "key-" + text: []any{text}}, got); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestValuesKeepTheirTypesAndEmptyOnesCanBeLeftOut(t *testing.T) {
	got := document("count: {{ .N }}\nport: :{{ .N }}\nlist: {{ .List }}\ngone: {{ optional .List }}\nlabels: {{ optional .Labels }}",
		map[string]any{
			"N": 1000000000, "List": []string(nil), "Labels": []cluster.Label{{Key: "a", Value: "true"}},
		})
	const want = "count: 1000000000\nlabels:\n  a: \"true\"\nlist: []\nport: :1000000000\n"
	if diff := cmp.Diff(want, string(render.YAML(got))); diff != "" {
		t.Error(diff)
	}
}

func TestAPodsSumFollowsItsSpecAndWhatItReads(t *testing.T) {
	sums := map[any]bool{}
	for _, data := range [][]string{{"image", "config"}, {"image", "config"}, {"other", "config"}, {"image", "other"}} {
		pod := document("metadata: {annotations: {shiftctl.io/template-sum: {{ index . 1 | podChecksum }} }}\nspec: {{ index . 0 }}", data)
		sums[annotationsOf(pod)[render.TemplateSumAnnotation]] = true
	}
	if len(sums) != 3 {
		t.Errorf("the sums are %v", sums)
	}
}
