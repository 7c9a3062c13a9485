package admission

import (
	"context"
	"fmt"
	"maps"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/link"
)

// CellToken returns the token that admits the cell of these shards, and nothing else. It is the
// same each time, until [Gate.RevokeCell].
func (g *Gate) CellToken(ctx context.Context, shards box.Shards) (string, error) {
	g.naming.Lock()
	defer g.naming.Unlock()
	cells := maps.Clone(*g.Cells())
	if cells[shards] == "" {
		cells[shards] = link.NewName(shards)
		if err := g.put(ctx, cellPrefix+shards.String(), record{Cell: cells[shards]}); err != nil {
			return "", fmt.Errorf("storing the cell: %w", err)
		}
		g.cells.Store(&cells)
	}
	return g.cellToken(cells[shards]), nil
}

func (g *Gate) cellToken(name link.Name) string {
	return name.Token(g.config.Keys.TokenSecret("cell " + string(name)))
}

// RevokeCell voids a cell's token, and reports whether it had one. If the cell is still connected,
// it is heard no more, and a later cell of these shards has other subjects.
func (g *Gate) RevokeCell(ctx context.Context, shards box.Shards) (had bool, err error) {
	g.naming.Lock()
	defer g.naming.Unlock()
	cells := maps.Clone(*g.Cells())
	if cells[shards] == "" {
		return false, nil
	}
	if err := g.registry.Delete(ctx, cellPrefix+shards.String()); err != nil {
		return true, fmt.Errorf("voiding the cell's token: %w", err)
	}
	delete(cells, shards)
	g.cells.Store(&cells)
	return true, nil
}

// Cells implements [link.Gate].
func (g *Gate) Cells() *map[box.Shards]link.Name { return g.cells.Load() }

func (g *Gate) checkCell(token string) bool {
	name, shards, err := link.ParseToken(token)
	return err == nil && (*g.Cells())[shards] == name && same(token, g.cellToken(name))
}
