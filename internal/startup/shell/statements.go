package shell

import "mvdan.cc/sh/v3/syntax"

func (sh *shell) list(at position, statements []*syntax.Stmt, states []*branch) []*branch {
	for i, statement := range statements {
		here := at
		here.last = at.last && i == len(statements)-1
		here.condition = at.condition && i == len(statements)-1
		states = sh.statement(here, statement, states)
	}
	return states
}

// What a statement costs in each state. It copies, sorts and compares the variables.
const statementCost, variableCost = 200, 10

// statement runs one statement in the states that are still running.
func (sh *shell) statement(at position, statement *syntax.Stmt, states []*branch) []*branch {
	running, paused := partition(states, (*branch).isRunning)
	for _, s := range running {
		sh.Spend(statementCost + variableCost*len(s.vars))
	}
	at.depth++
	if len(running) == 0 || !sh.Within(at.depth, at.from.Caller()) {
		return paused
	}
	at.last = at.last && !statement.Background
	at.condition = at.condition || statement.Negated
	at, written := sh.redirect(at, statement, running[0])
	running = sh.compound(at, statement.Cmd, running)
	written()
	for _, s := range running {
		if statement.Negated {
			s.status = s.status.negated()
		}
	}
	return bounded(append(paused, running...))
}

func (sh *shell) compound(at position, command syntax.Command, states []*branch) []*branch {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return sh.call(at, c, states)
	case *syntax.Block:
		return sh.list(at, c.Stmts, states)
	case *syntax.Subshell:
		for _, s := range states {
			s.status = joined(sh.subshell(at, c.Stmts, s)).status
		}
	case *syntax.BinaryCmd:
		return sh.binary(at, c, states)
	case *syntax.IfClause:
		return sh.ifClause(at, c, states)
	case *syntax.CaseClause:
		return each(states, func(s *branch) []*branch { return sh.caseClause(at, c, s) })
	case *syntax.ForClause:
		return each(states, func(s *branch) []*branch { return sh.forClause(at, c, s) })
	case *syntax.WhileClause:
		return sh.whileClause(at, c, states)
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	case *syntax.DeclClause:
		for _, s := range states {
			sh.declare(at, c, s)
		}
	case *syntax.TestClause:
		for _, s := range states {
			s.status = sh.testExpression(at, c.X, s)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return sh.statement(at, c.Stmt, states)
		}
	default:
		return setStatus(states, uncertain)
	}
	return states
}

// subshell runs statements in a copy of a state. It always returns at least one state.
func (sh *shell) subshell(at position, statements []*syntax.Stmt, s *branch) []*branch {
	if ends := sh.list(at, statements, []*branch{s.clone()}); len(ends) > 0 {
		return ends
	}
	return setStatus([]*branch{s.clone()}, uncertain)
}
