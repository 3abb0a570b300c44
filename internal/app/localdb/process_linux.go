package localdb

import "syscall"

// stopWithParent has the kernel shut PostgreSQL down even if Redial is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }

// pathForChild names the files as PostgreSQL must be given them. Run as another user,
// it may not be allowed through the directories above, such as /root, but it can go
// straight in by the descriptor that it inherits.
func (c *cluster) pathForChild() string {
	if c.owner != nil {
		return "/proc/self/fd/3"
	}
	return c.files.Name()
}
