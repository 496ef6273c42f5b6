package mirror_test

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/mirror/mirrortest"
)

func TestLogins(t *testing.T) {
	w := newWorld(t)
	w.source.AddSchema2("okd/pod", "v1")
	w.access.Logins[0].Password = "wrong"
	w.expect(w.direct("okd/pod:v1"), "login rejected: "+w.source.Host+` refuses user "builder" (401); check the source's setting`)

	w.dockerLogin(w.source.Host, sourcePassword)
	w.access.Logins = w.access.Logins[:1]
	w.expect(w.direct("okd/absent:v1", "okd/pod:v1"), "not found: "+w.source.Host, "login rejected: "+w.target.Host+" requires a login")

	w.access.Logins[0].Password = sourcePassword
	w.dockerLogin(w.target.Host, "wrong")
	w.expect(w.direct("okd/pod:v1"), "login rejected: "+w.target.Host+` refuses user "builder" (401); check docker's config.json`)

	w.dockerLogin(w.target.Host, targetPassword)
	w.expect(w.direct("okd/pod:v1"), "copied")
}

func TestAPasswordThatARegistryQuotesIsMasked(t *testing.T) {
	w := newWorld(t)
	w.source.AddSchema2("okd/pod", "v1")
	w.access.Logins = w.access.Logins[:1]
	w.dockerLogin(w.target.Host, targetPassword)
	w.target.SetHook(func(answer http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			http.Error(answer, "quoted "+targetPassword+" "+r.Header.Get("Authorization"), http.StatusBadRequest)
		}
		return r.Method == http.MethodPost
	})
	if got := w.direct("okd/pod:v1")[0].Error; !strings.Contains(got, "quoted ******** Basic ********") {
		t.Errorf("got %q", got)
	}
}

func TestTrust(t *testing.T) {
	w := newWorld(t)
	w.source.AddSchema2("okd/pod", "v1")
	w.access.CAFiles = nil
	w.expect(w.direct("okd/pod:v1"), "not trusted: the certificate of "+w.source.Host)
	w.access.Insecure = []string{w.source.Host}
	w.expect(w.direct("okd/pod:v1"), "not trusted: the certificate of "+w.target.Host)

	w.target = mirrortest.Start(t, mirrortest.Config{PlainHTTP: true})
	w.expect(w.direct("okd/pod:v1"), "not trusted: "+w.target.Host+" uses plain HTTP")
	w.access.Insecure = append(w.access.Insecure, w.target.Host)
	w.expect(w.direct("okd/pod:v1"), "copied")
}

func TestTheProxyOfTheEnvironmentIsUsed(t *testing.T) {
	w := newWorld(t)
	w.source.AddSchema2("okd/pod", "v1")
	behind := w.source.Host
	proxy := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:right")) {
			answer.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", behind)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(answer).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	defer proxy.Close()
	// Loopback bypasses every proxy, so the source gets a name that only this one knows.
	w.source.Host = "source.invalid"
	w.access.Logins[0].Registry, w.access.Insecure = w.source.Host, []string{w.source.Host}
	address := proxy.Listener.Addr().String()
	for _, try := range [][2]string{{"wrong", "login rejected: the proxy " + address + " returned 407"}, {"right", "copied"}} {
		t.Setenv("HTTPS_PROXY", "http://me:"+try[0]+"@"+address)
		// An insecure registry is tried over plain HTTP too.
		t.Setenv("HTTP_PROXY", "http://"+address)
		w.expect(w.direct("okd/pod:v1"), try[1])
	}
}
