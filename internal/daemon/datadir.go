package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/localdb"
)

// These hold the addresses of the node that last used a data directory, and of its database.
const (
	urlFile         = "url"
	databaseURLFile = "database-url"
)

// clusterFile is in a data directory once its database has been made.
const clusterFile = "postgres/PG_VERSION"

// A keyKind is a setting that the data directory can stand in for.
type keyKind struct {
	variable string
	file     string
	generate func() string
}

var (
	adminKey      = keyKind{"REDIAL_ADMIN_KEY", "admin-key", func() string { return "rdl_admin_" + rand.Text() }}
	encryptionKey = keyKind{"REDIAL_ENCRYPTION_KEY", "encryption-key", keyring.NewKey}
)

// Local returns the URL and an admin key of the embedded server that uses a data
// directory, or the default one if dir is empty. What it cannot find is empty.
func Local(dir string) (url, key string) {
	dir, err := dataDir(dir)
	if err != nil {
		return "", ""
	}
	key, _, _ = strings.Cut(readSetting(dir, adminKey.file), ",")
	return readSetting(dir, urlFile), strings.TrimSpace(key)
}

// readSetting returns what a file in a data directory holds, or nothing if it cannot be read.
func readSetting(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

func dataDir(setting string) (string, error) {
	if setting != "" {
		return setting, nil
	}
	dir, err := localdb.DefaultDir()
	if err != nil {
		return "", fmt.Errorf("%w; set REDIAL_DATA_DIR or REDIAL_DATABASE_URL", err)
	}
	return dir, nil
}

// keys returns the keys in a setting or, if it has none, those in the data directory,
// where it makes one the first time.
func (db *database) keys(kind keyKind, setting string) ([]string, error) {
	if keys := splitList(setting); len(keys) > 0 {
		return keys, nil
	}
	if db.dir == "" {
		return nil, errors.New(kind.variable + " is not set; with a database URL, both REDIAL_ADMIN_KEY and REDIAL_ENCRYPTION_KEY are required. " +
			"Make them with `redial keys generate`, or each with `openssl rand -base64 32`")
	}
	path := filepath.Join(db.dir, kind.file)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	db.log.Info(kind.variable+" is not set; using the key in the data directory", "file", path)
	if keys := splitList(string(text)); len(keys) > 0 {
		return keys, nil
	}
	key := kind.generate()
	return []string{key}, writeDurably(path, key)
}

// advertise leaves the node's URL where [Local] finds it, and its database's where
// [Database.join] does.
func (db *database) advertise(url string) error {
	if db.server == nil {
		return nil
	}
	return errors.Join(writeDurably(filepath.Join(db.dir, urlFile), url), writeDurably(filepath.Join(db.dir, databaseURLFile), db.url))
}

// writeDurably syncs, because a key must outlast a power cut that its ciphertexts do.
func writeDurably(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Sync(), file.Close())
}
