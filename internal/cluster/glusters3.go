package cluster

import (
	"cmp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// GlusterS3 serves one account's objects from two volumes of its GlusterFS.
type GlusterS3 struct {
	Image, Account, User, Password string
	// Class makes the volumes of its claims, and no others.
	Class string
	// Claims are for the objects and for their metadata, in that order.
	Claims []DataClaim
}

// GlusterS3Metadata is the directory beside the account's in which the gateway keeps its metadata.
const GlusterS3Metadata = "gsmetadata"

var s3GatewayImage = glusterImage("gluster/gluster-object", "rhgs-s3-server")

// readS3 gives nil unless the login is complete.
func (g *Gluster) readS3(r glusterReader) *GlusterS3 {
	login := []string{r.named("s3_account"), r.named("s3_user"), r.named("s3_password")}
	given := slices.IndexFunc(login, r.IsSet)
	if given < 0 || !r.on("s3_deploy") {
		return nil
	}
	if missing := slices.IndexFunc(login, func(name string) bool { return r.Text(name) == "" }); missing >= 0 {
		r.Warn(login[given], "has no effect: the S3 gateway needs an account, a user and a password", "set "+login[missing])
		return nil
	}
	s3 := &GlusterS3{
		Account: r.Matching(login[0], vars.DNSLabel, "a name of lower-case letters, digits and dashes"), User: r.Text(login[1]),
		Password: r.Text(login[2]),
		Image:    r.image("s3_image", s3GatewayImage), Class: "glusterfs-" + g.Name + "-s3",
	}
	stem := "gluster-s3-" + g.Name + "-" + s3.Account
	switch {
	case s3.Account == GlusterS3Metadata:
		r.Refuse(login[0], "is the name of the gateway's metadata directory", "choose a different name")
	case len(stem+"-service") > vars.LongestHostname:
		r.Refuse(login[0], "makes the name of the service "+stem+"-service longer than 63 characters", "choose a shorter name")
	}
	claim := func(setting, fallback string) DataClaim {
		return DataClaim{
			Name: cmp.Or(r.ObjectName(r.named(setting)), fallback), Size: r.Amount(r.named(setting + "_size")),
			AccessModes: []string{"ReadWriteMany"}, Class: &s3.Class,
		}
	}
	s3.Claims = []DataClaim{claim("s3_pvc", stem+"-claim"), claim("s3_meta_pvc", stem+"-meta-claim")}
	if s3.Claims[0].Name == s3.Claims[1].Name {
		r.Refuse(r.FirstSet(r.named("s3_meta_pvc"), r.named("s3_pvc")), "uses the same PVC for the objects and their metadata",
			"use two different PVCs")
	}
	return s3
}
