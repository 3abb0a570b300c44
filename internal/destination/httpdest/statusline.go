package httpdest

import (
	"net"
	"regexp"
	"strconv"
	"sync"
)

// A watchedConn remembers how the latest answer began. net/http discards a whole answer
// for one malformed header, such as "Transfer-Encoding: identity". If that answer was a
// 200, the receiver would be sent the event again and again.
type watchedConn struct {
	net.Conn

	mu    sync.Mutex
	start [len("HTTP/1.1 200 ")]byte
	size  int // How many bytes of the answer have been read.
}

func watched(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn}, nil
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	copy(c.start[min(c.size, len(c.start)):], p[:n])
	c.size += n
	return n, err
}

// expectAnswer forgets the answer to the connection's previous request.
func (c *watchedConn) expectAnswer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = 0
}

var finalStatusLine = regexp.MustCompile(`^HTTP/1\.[01] ([2-5][0-9][0-9])\s`)

// status returns the status with which the answer began. It returns zero if there was no
// such beginning, or if the answer's headers ran over their limit.
func (c *watchedConn) status() int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	match := finalStatusLine.FindSubmatch(c.start[:min(c.size, len(c.start))])
	if match == nil || c.size >= maxResponseHeaderBytes {
		return 0
	}
	status, _ := strconv.ParseInt(string(match[1]), 10, 32) // The pattern admits only digits.
	return int32(status)
}
