package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/topgear"
)

const suggestTopGear = "the export lists other items or loadouts, which this sim does not try: " +
	"to find their best combination, add --top-gear (the meta top_gear=true, or Top Gear on the page)"

// readText parses the text that open returns, anew on each call. With Top Gear, the export's choices follow that text.
// It also returns a notice that the input itself does not have, or an empty string.
func readText(open func() io.Reader, policy input.Policy, o sim.Options) (*input.Input, string, error) {
	if o.TopGear {
		in, err := readWithChoices(open, policy, o)
		if faultIn(err) != nil {
			// A fault of the text itself, such as its encoding, is the better explanation.
			alone, aloneErr := input.Read(open(), policy)
			if aloneErr == nil {
				_ = alone.Close() // err says what matters
			} else if faultIn(aloneErr) != nil {
				err = aloneErr
			}
		}
		return in, "", err
	}
	in, err := input.Read(open(), policy)
	if err != nil || in.Len() > 0 || in.Space() != nil {
		return in, "", err
	}
	if export, err := topgear.Read(open()); err == nil && len(export.Groups) > 0 {
		return in, suggestTopGear, nil
	}
	return in, "", nil
}

func readWithChoices(open func() io.Reader, policy input.Policy, o sim.Options) (*input.Input, error) {
	choices, err := topgear.Choices(open(), topgear.Options{
		Lock: sim.SplitNames(o.Lock), LeaveOut: sim.SplitNames(o.LeaveOut), NoEnchantCopy: o.NoEnchantCopy, MaxBytes: policy.Limits.Bytes,
	})
	if err != nil {
		return nil, err
	}
	text, err := input.Text(open())
	if err != nil {
		return nil, err
	}
	in, err := input.Read(io.MultiReader(text, strings.NewReader(choices)), policy)
	if refusal := faultIn(err); refusal != nil {
		// The refusal may name one of the added lines, which the user cannot see.
		return nil, &input.Error{Cause: "Top Gear makes a search of the input, and " + refusal.Cause, Try: refusal.Try}
	}
	return in, err
}

// faultIn returns err if it is a refusal that a larger size class would not lift.
func faultIn(err error) *input.Error {
	if refusal, refused := errors.AsType[*input.Error](err); refused && !refusal.TooLarge {
		return refusal
	}
	return nil
}

// ListGear returns what the addon export in body offers to Top Gear. It refuses as Read does.
func (i *Intake) ListGear(ctx context.Context, body io.Reader, noEnchantCopy bool, cfg settings.Settings) (api.Gear, error) {
	raw, err := i.receiver.receive(body, cfg.MaxInputMB)
	if err != nil {
		return api.Gear{}, err
	}
	defer raw.close() //nolint:errcheck // it has only been read
	waiting, stopWaiting := context.WithTimeoutCause(ctx, maxWait, errNoTurn)
	defer stopWaiting()
	release, err := memory.Reserve(waiting, memory.Small)
	if err != nil {
		return api.Gear{}, context.Cause(waiting)
	}
	defer release()
	export, err := topgear.Read(raw.Reader())
	if _, refused := errors.AsType[*input.Error](err); refused {
		return api.Gear{}, api.Refusal(http.StatusUnprocessableEntity, err)
	} else if err != nil {
		return api.Gear{}, fmt.Errorf("read the input back from disk: %w", err)
	}
	gear := api.Gear{Groups: []api.GearGroup{}}
	for _, group := range export.Groups {
		listed := api.GearGroup{Name: group.Name}
		for _, worn := range group.Worn {
			listed.Slots = append(listed.Slots, api.GearSlot{Name: worn.Slot, Worn: worn.Name})
		}
		for _, item := range group.Distinct(noEnchantCopy) {
			listed.Items = append(listed.Items, item.Name)
		}
		if len(listed.Items) > 0 {
			gear.Groups = append(gear.Groups, listed)
		}
	}
	return gear, nil
}
