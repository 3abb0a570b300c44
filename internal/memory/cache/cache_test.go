package cache_test

import (
	"testing"

	"github.com/redial-webhooks/redial/internal/memory/cache"
)

func TestTheLeastRecentlyUsedValuesMakeRoom(t *testing.T) {
	c := cache.New[int](10)
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	c.Put("b", 3, 4) // Replacing a value gives its bytes back.
	c.Get("a")
	c.Put("c", 4, 4)

	for key, want := range map[string]int{"a": 1, "b": 0, "c": 4} {
		if got := c.Get(key); got != want {
			t.Errorf("%s: got %d, want %d", key, got, want)
		}
	}
}
