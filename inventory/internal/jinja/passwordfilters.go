package jinja

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/apr1_crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"github.com/go-crypt/x/bcrypt"
	"github.com/google/uuid"
)

// ansibleNamespace is the default of to_uuid.
const ansibleNamespace = "361E6D51-FAEC-444A-9079-341386DA8E2E"

var passwordFilters = map[string]filter{
	"password_hash": hashPassword,
	"to_uuid": func(c *call, value any) any {
		text := c.text(value)
		namespace, err := uuid.Parse(c.string(c.optional("namespace", ansibleNamespace)))
		if c.scan(text); err != nil {
			fail("gives to_uuid a namespace that is not a UUID; correct it")
		}
		return uuid.NewSHA1(namespace, []byte(text)).String()
	},
}

// cryptScheme is one of crypt(3)'s.
type cryptScheme struct {
	hasher     func() crypt.Crypter
	prefix     string
	saltLength int
	hasRounds  bool
}

var (
	md5Scheme    = cryptScheme{md5_crypt.New, "$1$", 8, false}
	sha256Scheme = cryptScheme{sha256_crypt.New, "$5$", 16, true}
	sha512Scheme = cryptScheme{sha512_crypt.New, "$6$", 16, true}
	cryptSchemes = map[string]cryptScheme{
		"apr_md5_crypt": {apr1_crypt.New, "$apr1$", 8, false}, "md5": md5Scheme, "md5_crypt": md5Scheme,
		"sha256": sha256Scheme, "sha256_crypt": sha256Scheme, "sha512": sha512Scheme, "sha512_crypt": sha512Scheme,
	}

	saltEncoding = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").WithPadding(base64.NoPadding)
	saltText     = regexp.MustCompile(`^[./A-Za-z0-9]+$`)
)

const (
	usualCryptRounds = 5000
	usualBcryptCost  = 12
	bcryptSaltLength = 22
	longestPassword  = 256
)

func hashPassword(c *call, value any) any {
	password, scheme := c.string(value), c.string(c.optional("hashtype", "sha512"))
	givenSalt, saltSize := c.optional("salt", nil), c.optional("salt_size", nil)
	rounds, ident := c.optional("rounds", nil), c.optional("ident", "2b")
	if len(password) > longestPassword {
		fail("hashes a password of more than %d bytes; shorten it", longestPassword)
	}
	salt := func(length int) string {
		if givenSalt == nil {
			if saltSize != nil {
				length = max(1, min(length, c.whole(saltSize)))
			}
			seed := sha256.Sum256([]byte(c.scope.Seed()))
			return saltEncoding.EncodeToString(seed[:])[:length]
		}
		text := c.text(givenSalt)
		if len(text) > length || !saltText.MatchString(text) {
			fail("gives password_hash an invalid salt; use at most %d letters, digits, dots and slashes", length)
		}
		return text
	}
	switch known, isCrypt := cryptSchemes[scheme]; {
	case isCrypt:
		return c.crypt(known, password, salt(known.saltLength), rounds)
	case scheme == "bcrypt", scheme == "blowfish":
		return c.bcrypt(password, salt(bcryptSaltLength), rounds, c.text(ident))
	case scheme == "ldap_sha1":
		sum := sha1.Sum([]byte(password))
		return "{SHA}" + base64.StdEncoding.EncodeToString(sum[:])
	default:
		fail("gives password_hash a scheme that is not supported; use bcrypt, apr_md5_crypt, ldap_sha1, sha512, sha256 or md5")
		return nil
	}
}

func (c *call) crypt(scheme cryptScheme, password, salt string, rounds any) string {
	count := usualCryptRounds
	if rounds != nil && scheme.hasRounds {
		count = max(0, min(c.whole(rounds), maxSteps))
	}
	if c.spend(count); count != usualCryptRounds {
		salt = fmt.Sprintf("rounds=%d$%s", count, salt)
	}
	hash, err := scheme.hasher().Generate([]byte(password), []byte(scheme.prefix+salt))
	if err != nil {
		fail("cannot hash a password: %v", err)
	}
	return hash
}

func (c *call) bcrypt(password, salt string, rounds any, ident string) string {
	// A round takes about as long as this many steps. The budget then allows for a hundred hashes at the usual cost.
	const stepsPerRound, highestCost = 20, 16
	cost := usualBcryptCost
	if rounds != nil {
		cost = c.whole(rounds)
	}
	raw, err := saltEncoding.DecodeString(salt)
	if err != nil || len(salt) != bcryptSaltLength || cost < bcrypt.MinCost || cost > highestCost ||
		!slices.Contains([]string{"2a", "2b", "2y"}, ident) {
		fail("gives bcrypt invalid parameters; use a salt of 22 characters, 4 to 16 rounds, and the ident 2a, 2b or 2y")
	}
	c.spend(stepsPerRound << cost)
	hash, err := bcrypt.GenerateFromPasswordSalt([]byte(password), raw, cost)
	if err != nil {
		fail("cannot hash a password: %v", err)
	}
	return "$" + ident + string(hash[len("$2a"):])
}
