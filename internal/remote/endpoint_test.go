package remote

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

// describe gives an endpoint's route and the keys named for it.
func (f *fixture) describe(e *endpoint) string {
	text := strings.Join(append([]string{strings.ReplaceAll(e.route(), ` ""`, "")}, e.identityFiles...), " ")
	return strings.ReplaceAll(text, f.home, "~")
}

func TestWhichSettingWins(t *testing.T) {
	const config = "Host web\n HostName 192.0.2.1\n User filed\n Port 2201\n IdentityFile ~/filed\n"
	for name, tc := range map[string]struct {
		target Target
		files  map[string]string
		want   string
	}{
		"the system's file comes last": {want: "system@web:22"},
		"the user's file":              {files: map[string]string{".ssh/config": config}, want: "filed@192.0.2.1:2201 ~/filed"},
		"arguments over files": {
			Target{SSHArgs: `-l arg -p2202 -i "~/my key" -oPort=1 -o 'HostName 192.0.2.2'`},
			map[string]string{".ssh/config": config}, "arg@192.0.2.2:2202 ~/my key ~/filed",
		},
		"variables over arguments": {
			Target{User: "var", Port: 2203, KeyFile: "~/it's 100%", SSHArgs: "-l arg -p 2202 -i ~/arg"},
			map[string]string{".ssh/config": config}, "var@192.0.2.1:2203 ~/it's 100% ~/arg ~/filed",
		},
		"-F replaces both files": {
			Target{User: "u", SSHArgs: "-F ~/other"},
			map[string]string{".ssh/config": config, "etc/ssh_config": "IdentityFile /system", "other": "Port=7"}, "u@web:7",
		},
		"patterns, negation, comments and tokens": {
			files: map[string]string{".ssh/config": "# it's a comment\r\nHost * !web\n Port 1\nHost db w?b # ours\n" +
				"\thostname = %h.example.com\n IdentityFile \"%d/%r at %h\"\n Unheard of'\n"},
			want: "system@web.example.com:22 ~/system at web.example.com",
		},
		"includes, in order and only from a block that matches": {
			files: map[string]string{
				".ssh/config": "Include conf.d/* absent\nPort 5\nHost db\n Include never", ".ssh/never": "User never",
				".ssh/conf.d/a": "HostName first\nHost db\n Port 1", ".ssh/conf.d/b": "HostName second", ".ssh/conf.d/.a.swp": "Port 2",
			},
			want: "system@first:5",
		},
		"Match sees the settings so far": {
			files: map[string]string{".ssh/config": "HostName real\nUser ann\nMatch host web\n Port 1\n" +
				"Match originalhost web !user ann\n Port 2\nMatch exec false\n Port 3\nMatch host db localnetwork 192.0.2.0/24\n Port 4\n" +
				"Match host db,re* user ann exec \"test %h = real\"\n Port 5\n"},
			want: "ann@real:5",
		},
		"Match final, as Red Hat ships it": {
			files: map[string]string{
				".ssh/config": "Match final all\n Port 1\n Ciphers aes256-ctr\n IdentityFile /late\nHost web\n Port 2\n IdentityFile /early",
			},
			want: "system@web:2 /early /late",
		},
		"a chain of jump hosts": {
			Target{SSHArgs: "-J a,ssh://bob@[2001:db8::1]:2222"},
			map[string]string{".ssh/config": "Host a\n ProxyJump z"}, "system@z:22 > system@a:22 > bob@[2001:db8::1]:2222 > system@web:22",
		},
		"the first of ProxyCommand and ProxyJump": {
			Target{SSHArgs: `-o ProxyCommand="ssh -W %h:%p -q 'a b'"`},
			map[string]string{".ssh/config": "Host web\n ProxyJump z"}, `system@web:22 "ssh -W web:22 -q 'a b'"`,
		},
		"ProxyJump none": {Target{SSHArgs: "-J none"}, map[string]string{".ssh/config": "ProxyCommand nc"}, "system@web:22"},
		"harmless options": {
			target: Target{SSHArgs: "-C -qtt -4 -o ControlMaster=auto -o ControlPersist=60s -o ControlPath=~/%C -o ForwardAgent=yes " +
				"-o ServerAliveInterval=30 -o GSSAPIAuthentication=no -o HostKeyAlgorithms=+ssh-rsa"},
			want: "system@web:22",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("etc/ssh_config", "Host *\n User system\n")
			for name, text := range tc.files {
				f.write(name, text)
			}
			tc.target.Address = "web"
			e, err := f.dialer().resolve(t.Context(), tc.target)
			f.check(err)
			if got := f.describe(e); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestSettingsThatCannotBeHonouredAreRefusedByName(t *testing.T) {
	for _, tc := range []struct{ address, args, config, want string }{
		{args: "-o GSSAPIAuthentication=yes", want: "GSSAPIAuthentication is not supported"},
		{args: "-o Ciphers=aes256-ctr", want: "Ciphers is not supported"},
		{args: "-o StrictHostKeyCheking=no", want: "StrictHostKeyCheking is not supported"},
		{args: "-CL 80:web:80", want: "-L is not supported"},
		{args: "-o ProxyCommand=ssh bastion", want: `"bastion" is not an option`},
		{args: `-o "User=ann`, want: "quote is not closed"},
		{args: "-i", want: "-i needs a value"},
		{args: "-o Port", want: "Port: it has no value"},
		{args: "-p http", want: `"http" is not a port number`},
		{args: "-o StrictHostKeyChecking=maybe", want: `"maybe" is not yes, no`},
		{args: "-F ~/absent", want: "absent: no such file"},
		{config: "\nRevokedHostKeys /etc/revoked", want: "config:2: the SSH option RevokedHostKeys is not supported"},
		{config: "Match tagged prod\n Port 1", want: "config:1: the SSH option Match tagged is not supported"},
		{config: "Include config", want: "the files include each other"},
		{config: "ProxyJump bastion", want: "form a loop"},
		{config: "IdentityFile ~/%Z", want: "config:1: IdentityFile: the token %Z is not supported"},
		{address: "a;reboot", config: "ProxyCommand nc %h %p", want: `"a;reboot" is not safe`},
		{address: "-oProxyCommand=x", config: "ProxyCommand ssh %h", want: "is not safe"},
		{address: "*", want: "is not a host name"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			f := newFixture(t)
			f.write(".ssh/config", tc.config)
			if tc.address == "" {
				tc.address = "web"
			}
			_, err := f.dialer().resolve(t.Context(), Target{Address: tc.address, SSHArgs: tc.args})
			if !errors.As(err, new(*UnreachableError)) || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func FuzzQuotedTextIsOneWord(f *testing.F) {
	for _, seed := range []string{"", "it's", `a\`, `"#" \'`, " \n\xa0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if words, err := splitWords(quote(text)); err != nil || !slices.Equal(words, []string{text}) {
			t.Errorf("%q became %q, %v", text, words, err)
		}
	})
}
