//go:build !linux

package testenv

import "time"

func sleepExactly(d time.Duration) error {
	time.Sleep(d)
	return nil
}
