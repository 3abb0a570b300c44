//go:build !linux

package localdb

import "syscall"

// stopWithParent can do nothing here. The database of a killed Redial is stopped by
// the next start.
func stopWithParent(*syscall.SysProcAttr) {}

func (c *cluster) pathForChild() string { return c.files.Name() }
