package webhook

// The limits that both the server and the commands that write many webhooks need to know.
const (
	MaxPerOrganization = 1000    // Webhooks in one organization.
	MaxMetadataKeys    = 20      // The rules in the proto files enforce this one.
	MaxMetadataBytes   = 4 << 10 // See [MetadataBytes].
)

// MetadataBytes returns the size of metadata: that of its keys and values together.
func MetadataBytes(metadata map[string]string) int {
	size := 0
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	return size
}
