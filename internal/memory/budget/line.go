package budget

// A rank decides which of two claims is served first.
type rank struct {
	light   bool
	held    int64
	arrival uint64
}

func (r rank) before(other rank) bool {
	switch {
	case r.light != other.light:
		return r.light
	case r.held != other.held:
		return r.held < other.held
	}
	return r.arrival < other.arrival
}

const notInLine = -1

// A line is a container/heap of the accounts that wait, with the next to be served first.
type line []*account

func (l *line) Len() int { return len(*l) }

func (l *line) Less(i, j int) bool { return (*l)[i].rank.before((*l)[j].rank) }

func (l *line) Swap(i, j int) {
	accounts := *l
	accounts[i], accounts[j] = accounts[j], accounts[i]
	accounts[i].index, accounts[j].index = i, j
}

func (l *line) Push(value any) {
	a := value.(*account)
	a.index = len(*l)
	*l = append(*l, a)
}

func (l *line) Pop() any {
	last := len(*l) - 1
	a := (*l)[last]
	(*l)[last], a.index = nil, notInLine
	*l = (*l)[:last]
	return a
}
