package report

import (
	"bufio"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// counts reports whether a player of the piece goes into the pool.
func (p Piece) counts(player string) bool { return p.Players == nil || p.Players[player] }

// recount replaces a piece's statistics of the whole raid by those of the players that count. With
// single_actor_batch=1 SimC takes them over every fight of every player, also of those that sleep.
func (p *reportPool) recount(sim *object, piece Piece) error {
	dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(sim.reader("players")), writeBufferSize), lenientJSON)
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	var lengths, dps, damage jsontext.Value
	fights := 0.0
	for dec.PeekKind() != ']' {
		var player struct {
			Name string `json:"name"`
			Data struct {
				Length jsontext.Value `json:"fight_length"`
				DPS    jsontext.Value `json:"dps"`
				Damage jsontext.Value `json:"compound_dmg"`
			} `json:"collected_data"`
		}
		if err := json.UnmarshalDecode(dec, &player, lenientJSON); err != nil {
			return err
		}
		if data := player.Data; piece.counts(player.Name) {
			zeros := weights{fights, p.at(p.object(data.Length), "count")}
			lengths, dps, damage = p.samples(lengths, data.Length, zeros), p.samples(dps, data.DPS, zeros), p.samples(damage, data.Damage, zeros)
			fights += zeros.b
		}
	}
	statistics := p.object(sim.get("statistics"))
	for key, value := range map[string]jsontext.Value{"simulation_length": lengths, "raid_dps": dps, "total_dmg": damage} {
		if value != nil && statistics.index(key) >= 0 {
			statistics.set(key, value)
		}
	}
	sim.set("statistics", statistics.bytes())
	return p.err
}
