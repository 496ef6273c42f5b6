package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"slices"
)

// Text with certificates is edited in place, so that keys, comments and
// whatever an operator has added stay as they are, byte for byte.
var (
	certificateBlock = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]*-----END CERTIFICATE-----\r?\n?`)
	kubeconfigValue  = regexp.MustCompile(`((?:client-certificate|client-key|certificate-authority)-data"?: *["']?)([A-Za-z0-9+/=]+)`)
)

// Embedded lists the certificates in PEM text or a kubeconfig, each once, and counts those that cannot be read.
func Embedded(text []byte) (found []*x509.Certificate, damaged int) {
	editLists(text, func(list []byte) []byte {
		for _, block := range certificateBlock.FindAll(list, -1) {
			if c := parseBlock(block); c == nil {
				damaged++
			} else if !slices.ContainsFunc(found, c.Equal) {
				found = append(found, c)
			}
		}
		return list
	})
	return found, damaged
}

func parseBlock(block []byte) *x509.Certificate {
	if parsed, err := ParseCertificates(block); err == nil {
		return parsed[0]
	}
	return nil
}

// editLists hands over PEM text whole, and each value of a kubeconfig decoded.
func editLists(text []byte, edit func(list []byte) []byte) []byte {
	if !kubeconfigValue.Match(text) {
		return edit(text)
	}
	return kubeconfigValue.ReplaceAllFunc(text, func(line []byte) []byte {
		parts := kubeconfigValue.FindSubmatch(line)
		list, err := base64.StdEncoding.DecodeString(string(parts[2]))
		if err != nil {
			return line
		}
		if edited := edit(list); !bytes.Equal(edited, list) {
			return base64.StdEncoding.AppendEncode(slices.Clone(parts[1]), edited)
		}
		return line
	})
}

// editBlocks replaces each certificate that can be read by those that replace gives.
func editBlocks(list []byte, replace func(*x509.Certificate) []*x509.Certificate) []byte {
	return certificateBlock.ReplaceAllFunc(list, func(block []byte) []byte {
		c := parseBlock(block)
		if c == nil {
			return block
		}
		if others := replace(c); len(others) != 1 || !others[0].Equal(c) {
			return EncodeCertificates(others...)
		}
		return block
	})
}
