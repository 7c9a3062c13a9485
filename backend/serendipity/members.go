package serendipity

import "github.com/oddci/oddci/backend"

// memberQueue holds members that may have room, each once, in the order in
// which they take turns.
type memberQueue struct {
	members []backend.Member
	queued  map[backend.Member]bool
}

func (q *memberQueue) add(member backend.Member) {
	if q.queued == nil {
		q.queued = map[backend.Member]bool{}
	}
	if !q.queued[member] && member.Room() > 0 {
		q.queued[member] = true
		q.members = append(q.members, member)
	}
}

// next returns the first member that suits, or nil, and moves those that it has
// looked at to the back. It drops those without room and those not to be kept.
func (q *memberQueue) next(keep, suits func(backend.Member) bool) backend.Member {
	for range len(q.members) {
		member := q.members[0]
		q.members = q.members[1:]
		if member.Room() == 0 || !keep(member) {
			delete(q.queued, member)
			continue
		}
		q.members = append(q.members, member)
		if suits(member) {
			return member
		}
	}
	return nil
}
