package cluster

import (
	"math"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// AuditSettings configure the API's audit log.
type AuditSettings struct {
	// Config is auditConfig, or nil for none.
	Config Data
	// NeedsLogDir is true when the log is in AuditLogDir.
	NeedsLogDir bool
}

func readAudit(r *Reader, m *MasterSettings) {
	const name, policyName = "openshift_master_audit_config", "openshift_master_audit_policyfile"
	e := r.Single(name)
	if e == nil {
		if r.IsSet(policyName) && r.Reliable(name) {
			r.Warn(policyName, "has no effect without "+name, "")
		}
		return
	}
	// The server wants real booleans and numbers, and inventories often quote them.
	config := Data{"enabled": e.Boolean("enabled", false)}
	for _, key := range []string{"maximumFileRetentionDays", "maximumRetainedFiles", "maximumFileSizeMegabytes"} {
		if n := e.Integer(key, math.MaxInt32); e.Fields[key] != nil {
			config[key] = n
		}
	}
	text := map[string]string{}
	for _, key := range []string{"auditFilePath", "policyFile", "logFormat", "webHookKubeConfig", "webHookMode"} {
		if text[key] = e.Text(key, ""); text[key] != "" {
			config[key] = text[key]
		}
	}
	policy := vars.Field(e, "policyConfiguration", nil, vars.AsMapping, "a mapping")
	if policy != nil {
		config["policyConfiguration"] = policy
	}
	e.Finish()
	m.Audit = AuditSettings{Config: config, NeedsLogDir: strings.HasPrefix(text["auditFilePath"], AuditLogDir+"/")}

	if log := text["auditFilePath"]; log != "" && log != "-" && !m.Audit.NeedsLogDir && !VisibleToControlPlane(log) {
		r.Warn(name, "puts the log at "+log+", inside the API container, where it is lost at each restart", "put it under "+AuditLogDir)
	}
	if content := r.File(policyName); text["policyFile"] != "" && r.IsSet(policyName) && VisibleToControlPlane(text["policyFile"]) {
		m.Files = append(m.Files, MasterFile{
			Path: OnMaster(text["policyFile"]), Mode: 0o644, Content: append([]byte{}, content...), Setting: r.Locate(policyName),
		})
		if parsed := (Data{}); content != nil && (yaml.Unmarshal(content, &parsed) != nil || !hasRules(parsed)) {
			r.Refuse(policyName, "names a file that is not an audit policy with rules", "correct it")
		}
	} else if m.expectOnMaster(r.Reader, name, text["policyFile"]); r.IsSet(policyName) && text["policyFile"] == "" {
		r.Warn(policyName, "has no effect while "+name+" has no policyFile", "")
	}
	m.expectOnMaster(r.Reader, name, text["webHookKubeConfig"])
	if config["enabled"] == true && (policy != nil || text["policyFile"] != "") {
		checkAdvancedAudit(e, text, policy)
	}
}

func hasRules(policy Data) bool {
	rules, _ := vars.AsList(policy["rules"])
	return len(rules) > 0
}

// checkAdvancedAudit holds an audit with a policy to the rules by which the server would refuse to start.
func checkAdvancedAudit(e *vars.Entry, text map[string]string, policy Data) {
	mode := text["webHookMode"]
	for _, rule := range []struct {
		broken    bool
		what, fix string
	}{
		{policy != nil && text["policyFile"] != "", "has both policyFile and policyConfiguration", "keep one"},
		{policy != nil && !hasRules(policy), "has a policyConfiguration without rules", "add at least one rule"},
		{text["auditFilePath"] == "", "has a policy and no auditFilePath", "add it"},
		{text["logFormat"] != "json" && text["logFormat"] != "legacy", "has a policy, so its logFormat must be json or legacy", "set it"},
		{text["webHookKubeConfig"] != "" && mode != "batch" &&
			mode != "blocking", "has a webhook, so its webHookMode must be batch or blocking", "set it"},
		{text["webHookKubeConfig"] == "" && mode != "", "has a webHookMode and no webHookKubeConfig", "add it"},
	} {
		if rule.broken {
			e.Refuse(rule.what, rule.fix)
		}
	}
}
