package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/redial-webhooks/redial/internal/app/localdb"
	"github.com/redial-webhooks/redial/internal/keyring"
)

// These files in a data directory hold the URLs of the node that last used it, and of the node's database.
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
// directory, or the default directory if dir is empty. A value that is not found is empty.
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

// keys returns the keys in a setting or, if the setting is empty, the keys in the data
// directory. On the first start it generates a key and stores it there.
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

// advertise writes down the node's URL for [Local], and the database's URL for [Database.join].
func (db *database) advertise(url string) error {
	if db.server == nil {
		return nil
	}
	return errors.Join(writeDurably(filepath.Join(db.dir, urlFile), url), writeDurably(filepath.Join(db.dir, databaseURLFile), db.url))
}

// writeDurably syncs, because secrets that survive a power cut are lost if their key does not.
func writeDurably(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Sync(), file.Close())
}
