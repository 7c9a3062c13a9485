package census

import "time"

// delayed holds what a value was a while ago.
type delayed[T any] struct {
	age     time.Duration
	samples []sample[T]
	past    T // zero until a sample is old enough
}

type sample[T any] struct {
	at    time.Time
	value T
}

func (h *delayed[T]) record(now time.Time, value T) {
	h.samples = append(h.samples, sample[T]{now, value})
	for now.Sub(h.samples[0].at) >= h.age {
		h.past, h.samples = h.samples[0].value, h.samples[1:]
	}
}
