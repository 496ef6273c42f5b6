package expiry

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// Secret is a secret in the API.
type Secret struct {
	Metadata kube.Metadata
	Type     string
	Data     api.Data
}

// Ref names the secret.
func (s Secret) Ref() kube.Ref {
	return kube.Ref{Kind: "Secret", Namespace: s.Metadata.Namespace, Name: s.Metadata.Name}
}

// Texts gives the data as the API has it, in base64.
func (s Secret) Texts() map[string]any {
	texts := map[string]any{}
	for key, value := range s.Data {
		texts[key] = base64.StdEncoding.EncodeToString(value)
	}
	return texts
}

// TokenType is the type of a secret with an account's token.
const TokenType = "kubernetes.io/service-account-token"

// IsToken is true of an account's token, whose CAs the controllers keep up to date.
func (s Secret) IsToken() bool { return s.Type == TokenType }

// ServingSince is when a service serving certificate was issued. It is zero for any other secret.
func (s Secret) ServingSince() time.Time {
	chain, err := pki.ParseCertificates(s.Data["tls.crt"])
	if err != nil || s.Metadata.Annotations[api.ServingEndAnnotation] == "" {
		return time.Time{}
	}
	return chain[0].NotBefore
}

// Part goes by the names that both installers give.
func (s Secret) Part() Group {
	switch m := s.Metadata; {
	case m.Namespace != "default":
		return Service
	case m.Name == "registry-certificates":
		return Registry
	case strings.HasPrefix(m.Name, "router") || strings.HasSuffix(m.Name, "-certs"):
		return Router
	default:
		return Service
	}
}

// Projects lists the installer's projects.
func Projects(ctx context.Context, apiClient *api.Client) ([]string, error) {
	var list kube.List[struct{ Metadata kube.Metadata }]
	if err := apiClient.Get(ctx, kube.Ref{Kind: "Namespace"}, &list); err != nil {
		return nil, fmt.Errorf("listing the projects: %w", api.Unobservable(err))
	}
	var names []string
	for _, project := range list.Items {
		if kube.IsSystemProject(project.Metadata.Name) {
			names = append(names, project.Metadata.Name)
		}
	}
	return names, nil
}

// Secrets lists the secrets of the installer's projects.
func Secrets(ctx context.Context, apiClient *api.Client) ([]Secret, error) {
	projects, err := Projects(ctx, apiClient)
	var all []Secret
	for _, project := range projects {
		var list kube.List[Secret]
		if err := apiClient.Get(ctx, kube.Ref{Kind: "Secret", Namespace: project}, &list); err != nil {
			return nil, fmt.Errorf("listing the secrets of %s: %w", project, api.Unobservable(err))
		}
		all = append(all, list.Items...)
	}
	return all, err
}

// InSecrets finds the certificates in the installer's projects.
func InSecrets(ctx context.Context, apiClient *api.Client) ([]Place, error) {
	secrets, err := Secrets(ctx, apiClient)
	var places []Place
	for _, secret := range secrets {
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			if value := secret.Data[key]; !secret.IsToken() && bytes.Contains(value, []byte("-----BEGIN CERTIFICATE-----")) {
				places = append(places, Place{
					Path: secret.Metadata.Namespace + "/" + secret.Metadata.Name + "/" + key, Part: secret.Part(), Text: value,
				})
			}
		}
	}
	return places, err
}
