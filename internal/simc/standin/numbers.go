package standin

import (
	"bytes"
	"encoding/json"
)

// numbers is a JSON object of numbers that keeps the order of its keys, which a map would sort.
type numbers []number

type number struct {
	key   string
	value float64
}

// MarshalJSON implements json.Marshaler.
func (n numbers) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, entry := range n {
		object, err := json.Marshal(map[string]float64{entry.key: entry.value})
		if err != nil {
			return nil, err
		}
		members = append(members, object[1:len(object)-1])
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}
