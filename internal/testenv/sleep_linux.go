package testenv

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sleepExactly waits on a timer of the kernel. On Linux, [time.Sleep] can be a whole
// millisecond late, which is as long as the delays that benchmarks ask for.
func sleepExactly(d time.Duration) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	_, err = timer.Read(make([]byte, 8))
	return err
}
