package carousel

import "slices"

// Series is files that divide one share by taking turns: each is sent whole before the next.
// A receiver then holds parts of few files at a time, and a sender few streamed ones.
type Series struct {
	Paths []string
	Share float64
}

// SetSeries replaces all series, and changes no version. They last through updates, for the
// files that stay, and go before [File.Share]. Only files with a module of their own can be in one.
//
// Files that were in no series go first, in the order given. The others follow by how long
// they have waited, so that no change costs a receiver its progress.
func (s *Sender) SetSeries(series ...Series) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	listed := map[string]bool{}
	for _, one := range series {
		for _, path := range one.Paths {
			if err := s.current.checkShare(path, one.Share); err != nil {
				return err
			}
			if listed[path] {
				return treeErrorf(path, "listed twice among the series: remove one")
			}
			listed[path] = true
		}
	}
	s.series = slices.Clone(series)
	for i := range s.series {
		s.series[i].Paths = slices.Clone(series[i].Paths)
	}
	s.replan()
	return nil
}

func (s *snapshot) checkShare(path string, share float64) error {
	if o := s.tree[path]; o == nil || !o.Alone {
		return treeErrorf(path, "no file with a module of its own: send it with Alone set")
	}
	return checkShare(path, share)
}

// clients divides the modules that are not periodic. Each series is a client, and so is each
// other file with a share. The rest go to two common clients: one for streamed modules, which
// would otherwise keep the others waiting, and one for all others.
func (s *snapshot) clients(series []Series, shares map[string]float64) (clients []*client) {
	var total float64
	placed := map[*module]bool{}
	add := func(share float64, paths ...string) {
		c := &client{tickets: max(share, minShare), hasShare: true}
		for _, path := range paths {
			if o := s.tree[path]; o != nil && o.Alone && o.Interval == 0 && !placed[o.module] {
				c.loops, placed[o.module] = append(c.loops, o.module.loop), true
			}
		}
		if len(c.loops) > 0 {
			c.id, clients, total = c.loops[0].cursor, append(clients, c), total+share
		}
	}
	for _, one := range series {
		if one.Share > 0 {
			add(one.Share, one.Paths...)
		}
	}
	resident, streamed := &client{}, &client{}
	for _, m := range s.modules {
		switch path := m.objects[0].Path; {
		case m.class.interval > 0 || placed[m]:
		case m.class.alone && shares[path] > 0:
			add(shares[path], path)
		case m.loop.isStreamed():
			streamed.loops = append(streamed.loops, m.loop)
		default:
			resident.loops = append(resident.loops, m.loop)
		}
	}
	return append(commonClients(resident, streamed, max(1-total, minCommonShare*max(total, 1))), clients...)
}

// commonClients divides tickets by size, but gives streamed modules no more than half.
func commonClients(resident, streamed *client, tickets float64) []*client {
	if len(streamed.loops) > 0 {
		streamed.id = streamed.loops[0].cursor
		streamed.tickets = tickets * min(sizeOf(streamed.loops)/(sizeOf(streamed.loops)+sizeOf(resident.loops)), 0.5)
	}
	resident.tickets = tickets - streamed.tickets
	return slices.DeleteFunc([]*client{resident, streamed}, func(c *client) bool { return len(c.loops) == 0 })
}
