package cluster

import (
	"encoding/json"

	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// EncryptionSetting names the variable behind MasterSettings.Encryption, for messages.
const EncryptionSetting = "openshift_encryption_config"

func readEncryption(r *Reader, m *MasterSettings) {
	// It is a mapping, or the file's own text.
	value := r.Value(EncryptionSetting)
	if vars.IsEmpty(value) {
		return
	}
	content, _ := json.Marshal(value)
	if text, isText := value.(string); isText {
		content = []byte(text)
	}
	config, err := encryption.Parse(content)
	if err != nil {
		r.Refuse(EncryptionSetting, err.Error(), "write it like {'kind': 'EncryptionConfig', 'apiVersion': 'v1', 'resources': [...]}")
		return
	}
	for _, resource := range config.Resources() {
		for _, key := range config.Keys(resource) {
			r.AddSecret(key.Secret)
		}
	}
	switch err := config.Validate(); {
	case err != nil:
		r.Refuse(EncryptionSetting, err.Error(), "correct it; `head -c 32 /dev/urandom | base64` generates a secret")
	case m.APIServerArguments[encryption.Flag] != nil:
		r.Refuse(EncryptionSetting, "is set, but osm_api_server_args also names an encryption config file", "remove "+
			encryption.Flag+" from osm_api_server_args")
	default:
		m.Encryption = config
	}
}
