package health

import "time"

// Alarm is an error that lasts until an operator acts. Its text names nobody's
// sim, so every caller is shown it, and no other failure takes its place.
type Alarm string

func (a Alarm) Error() string { return string(a) }

// alarmLogInterval is how often the log repeats an alarm that is still raised.
const alarmLogInterval = time.Minute

// raised is the latest alarm.
type raised struct {
	alarm          Alarm
	at, lastLogged time.Time
}

// raise is called with t.mu held.
func (t *Tracker) raise(alarm Alarm, err error) {
	now := time.Now()
	if len(t.alarms()) == 0 || alarm != t.raised.alarm || now.Sub(t.raised.lastLogged) > alarmLogInterval {
		t.raised.lastLogged = now
		t.log.Error("an operator must act", "error", err)
	}
	t.raised.alarm, t.raised.at = alarm, now
}

// Alarms returns those of the Problems that only an operator can end.
func (t *Tracker) Alarms() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.alarms()
}

func (t *Tracker) alarms() []string {
	if time.Since(t.raised.at) >= errorLifetime {
		return nil
	}
	return []string{string(t.raised.alarm)}
}
