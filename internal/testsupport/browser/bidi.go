package browser

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/gorilla/websocket"
)

// firefox is a Tab that speaks WebDriver BiDi, the only protocol that Firefox has without a separate driver.
type firefox struct {
	socket   *websocket.Conn
	lastID   int
	context  string
	uncaught []string
}

// fields is a JSON object in a command.
type fields map[string]any

// message is an answer to a command, or an event.
type message struct {
	ID      int
	Type    string
	Message string
	Result  struct {
		Contexts         []struct{ Context string }
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
		Data             []byte
	}
	Params struct{ Type, Text string }
}

// call sends a command and waits for its answer. Meanwhile it notes the pages' errors.
func (f *firefox) call(method string, params fields) (message, error) {
	f.lastID++
	err := errors.Join(f.socket.SetReadDeadline(time.Now().Add(patience)), f.socket.WriteJSON(fields{"id": f.lastID, "method": method, "params": params}))
	for err == nil {
		var m message
		switch err = f.socket.ReadJSON(&m); {
		case err != nil:
		case m.Type == "event" && m.Params.Type == "javascript":
			f.uncaught = append(f.uncaught, m.Params.Text)
		case m.Type == "error":
			err = errors.New(m.Message)
		case m.ID == f.lastID:
			return m, nil
		}
	}
	return message{}, fmt.Errorf("%s in Firefox: %w", method, err)
}

// do runs a command on the tab.
func (f *firefox) do(method string, params fields) error {
	params["context"] = f.context
	_, err := f.call(method, params)
	return err
}

func (f *firefox) startSession() error {
	if _, err := f.call("session.new", fields{"capabilities": fields{}}); err != nil {
		return err
	}
	tree, err := f.call("browsingContext.getTree", fields{})
	if err != nil || len(tree.Result.Contexts) == 0 {
		return cmp.Or(err, errors.New("there is no tab in Firefox"))
	}
	f.context = tree.Result.Contexts[0].Context
	_, err = f.call("session.subscribe", fields{"events": []string{"log.entryAdded"}})
	return err
}

func (f *firefox) Navigate(url string) error {
	return f.do("browsingContext.navigate", fields{"url": url, "wait": "complete"})
}

func (f *firefox) Evaluate(expression string) (json.RawMessage, error) {
	m, err := f.call("script.evaluate", fields{"expression": asJSON(expression), "target": fields{"context": f.context}, "awaitPromise": true})
	if thrown := m.Result.ExceptionDetails; thrown != nil {
		return nil, errors.New(thrown.Text)
	}
	return json.RawMessage(m.Result.Result.Value), err
}

func (f *firefox) perform(device string, actions ...fields) error {
	return f.do("input.performActions", fields{"actions": []fields{{"type": device, "id": device, "actions": actions}}})
}

func (f *firefox) Click(x, y float64) error {
	return f.perform("pointer",
		fields{"type": "pointerMove", "x": int(x), "y": int(y)}, fields{"type": "pointerDown", "button": 0}, fields{"type": "pointerUp", "button": 0})
}

// webDriverKeys has WebDriver's code for each special key.
var webDriverKeys = map[string]string{
	kb.Backspace: "\ue003", kb.Tab: "\ue004", kb.Enter: "\ue006", kb.Escape: "\ue00c", kb.PageUp: "\ue00e", kb.PageDown: "\ue00f",
	kb.End: "\ue010", kb.Home: "\ue011", kb.ArrowUp: "\ue013", kb.ArrowDown: "\ue015",
}

func (f *firefox) Press(keys ...string) error {
	var actions []fields
	for key := range strings.SplitSeq(strings.Join(keys, ""), "") {
		code := cmp.Or(webDriverKeys[key], key)
		actions = append(actions, fields{"type": "keyDown", "value": code}, fields{"type": "keyUp", "value": code})
	}
	return f.perform("key", actions...)
}

func (f *firefox) Resize(width, height int) error {
	return f.do("browsingContext.setViewport", fields{"viewport": fields{"width": width, "height": height}})
}

func (f *firefox) Darken(bool) error { return nil }

func (f *firefox) Picture() ([]byte, error) {
	m, err := f.call("browsingContext.captureScreenshot", fields{"context": f.context, "origin": "document"})
	return m.Result.Data, err
}
