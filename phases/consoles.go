package phases

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	webConsoleRuns = stage{"web-console", "the web console"}
	consoleRuns    = stage{"console", "the admin console"}
)

// withDocument has the ConfigMaps among the resources merged key by key within their YAML, which operators edit.
func withDocument(key string, resources []engine.Resource) []engine.Resource {
	for i, wanted := range resources {
		if object, ok := wanted.(resource.Object); ok && kube.RefOf(object.Want).Kind == "ConfigMap" {
			object.Document, object.Disruptive = key, true
			resources[i] = object
		}
	}
	return resources
}

func (r *run) webConsole() engine.Phase {
	return r.optional(webConsoleRuns.phase, "Web Console Install", func() []engine.Step {
		return r.componentSteps(component{stage: webConsoleRuns, on: r.planned.WebConsole.Selector, want: func() []engine.Resource {
			return withDocument(render.WebConsoleConfigKey, r.objects(render.WebConsole(r.cluster)...))
		}})
	})
}

func (r *run) console() engine.Phase {
	return r.optional(consoleRuns.phase, "Console Install", func() []engine.Step {
		return r.componentSteps(component{stage: consoleRuns, on: r.planned.Console.Selector, want: r.consoleResources})
	})
}

func (r *run) consoleResources() []engine.Resource {
	const namespace = render.ConsoleNamespace
	secret := resource.Secret{
		API: r.api, Namespace: namespace, Name: render.ConsoleOAuthSecret, Labels: map[string]string{"app": namespace}, Made: r.passwords(render.ConsoleOAuthKey),
	}
	client := r.clientSecret(render.ConsoleOAuthClient, func(ctx context.Context, _ resource.Data) (resource.Data, error) {
		data, err := r.api.SecretData(ctx, namespace, secret.Name)
		return resource.Data{oauthSecretField: data[render.ConsoleOAuthKey]}, err
	})
	own := r.cluster.Console
	certificate := resource.SecretFields{
		API: r.api, Of: kube.Ref{Kind: "Route", Namespace: namespace, Name: render.ConsoleRoute},
		Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate"},
		Values: func(context.Context, resource.Data) (resource.Data, error) {
			return resource.Data{"certificate": own.Cert, "key": own.Key, "caCertificate": own.CA}, nil
		},
	}
	return slices.Concat(
		r.objects(render.Project(namespace, "")), []engine.Resource{secret},
		withDocument(render.ConsoleConfigKey, r.objects(render.Console(r.cluster)...)), []engine.Resource{client, certificate},
	)
}

const oauthSecretField = "secret"

func (r *run) clientSecret(client string, value func(context.Context, resource.Data) (resource.Data, error)) engine.Resource {
	return resource.SecretFields{API: r.api, Of: kube.Ref{Kind: "OAuthClient", Name: client}, Keys: []string{oauthSecretField}, Values: value}
}
