package diagnose

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAnExtensionIsAvailableOnlyOnceItAnswers(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	extension := &Extension{API: apiClient, Name: "v1beta1.servicecatalog.k8s.io"}
	store.Objects[kube.Ref{Kind: "APIService", Name: extension.Name}.Path()] = map[string]any{
		"status": map[string]any{"conditions": []kube.Condition{{Type: "Available", Status: "True"}}},
	}
	if extension.Available(t.Context()) == nil {
		t.Error("it is available while the API passes no request on")
	}
	store.Texts["/apis/servicecatalog.k8s.io/v1beta1"] = "{}"
	if err := extension.Available(t.Context()); err != nil {
		t.Error(err)
	}
}
