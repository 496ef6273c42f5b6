package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAGrantKeepsOneThatWasMadeMeanwhile(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	constraint := map[string]any{}
	store.Objects[kube.Ref{Kind: "SecurityContextConstraints", Name: "privileged"}.Path()] = constraint
	store.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch && constraint["users"] == nil {
			constraint["users"] = []string{"other"}
			w.WriteHeader(http.StatusConflict)
			return
		}
		store.ServeHTTP(w, r)
	})
	_, err := resourcetest.ApplyEach(t.Context(), api.Grant{API: apiClient, Constraint: "privileged", Namespace: "p", Account: "a"})
	if got := fmt.Sprint(constraint["users"]); err != nil || got != "[other system:serviceaccount:p:a]" {
		t.Errorf("%s, %v", got, err)
	}
}
