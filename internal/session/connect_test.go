package session

import (
	"testing"
	"time"
)

func TestTheEarlierOfTwoRivalRunsGoesFirst(t *testing.T) {
	began := time.Now()
	own := lockHolder(began)
	if !winsRace(own, lockHolder(began.Add(time.Millisecond))) || winsRace(own, lockHolder(began.Add(-time.Millisecond))) ||
		winsRace(own, lockHolder(began.Add(time.Hour))) || winsRace(own, "") {
		t.Error("it waits for the wrong one")
	}
}
