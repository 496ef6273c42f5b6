package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

func readLogin(path, registry string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var config struct {
		Auths map[string]struct{ Auth string }
	}
	if err := json.Unmarshal(content, &config); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return config.Auths[registry].Auth, nil
}

// fetchManifest downloads no layer.
func fetchManifest(ref reference, login string) (id, digest string, err error) {
	if host, _, _ := strings.Cut(ref.registry, ":"); !strings.HasSuffix(host, "."+site.Domain) {
		return "", "", fmt.Errorf("%s not found: the lab's imitation of docker pulls only from registries in %s", ref, site.Domain)
	}
	url := "https://" + ref.registry + "/v2/" + ref.path + "/manifests/" + cmp.Or(ref.digest, ref.tag)
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", "", err
	}
	request.Close = true
	request.Header.Set("Accept", "application/vnd.docker.distribution.manifest.v2+json")
	if login != "" {
		request.Header.Set("Authorization", "Basic "+login)
	}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch status := response.StatusCode; {
	case err != nil:
		return "", "", err
	case status == http.StatusUnauthorized && login == "":
		return "", "", fmt.Errorf("%s: no basic auth credentials", url)
	case status == http.StatusUnauthorized:
		return "", "", errors.New("unauthorized: authentication required")
	case status == http.StatusNotFound:
		return "", "", fmt.Errorf("manifest for %s not found", ref)
	case status != http.StatusOK:
		return "", "", fmt.Errorf("received unexpected HTTP status: %s", response.Status)
	}
	var manifest struct{ Config struct{ Digest string } }
	err = json.Unmarshal(body, &manifest)
	return manifest.Config.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256(body)), err
}
