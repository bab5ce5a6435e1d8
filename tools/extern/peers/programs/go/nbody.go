package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
)

type vector struct{ x, y, z float64 }

func (v vector) square() float64 { return v.x*v.x + v.y*v.y + v.z*v.z }

func (v vector) plus(w vector, scale float64) vector {
	return vector{v.x + w.x*scale, v.y + w.y*scale, v.z + w.z*scale}
}

var bodies = [...]struct {
	position, velocity vector
	mass               float64
}{
	{vector{0.0, 0.0, 0.0}, vector{-0.00038766340719874267, -0.0032753590371765707, 2.3935734080003e-05}, 39.47841760435743},
	{vector{4.841431442464721, -1.1603200440274284, -0.10362204447112311}, vector{0.606326392995832, 2.81198684491626, -0.02521836165988763}, 0.03769367487038949},
	{vector{8.34336671824458, 4.124798564124305, -0.4035234171143214}, vector{-1.0107743461787924, 1.8256623712304119, 0.008415761376584154}, 0.011286326131968767},
	{vector{12.894369562139131, -15.111151401698631, -0.22330757889265573}, vector{1.0827910064415354, 0.8687130181696082, -0.010832637401363636}, 0.0017237240570597112},
	{vector{15.379697114850917, -25.919314609987964, 0.17925877295037118}, vector{0.979090732243898, 0.5946989986476762, -0.034755955504078104}, 0.0020336868699246304},
}

func energy() (total float64) {
	for i, a := range bodies {
		total += 0.5 * a.mass * a.velocity.square()
		for _, b := range bodies[i+1:] {
			total -= a.mass * b.mass / math.Sqrt(a.position.plus(b.position, -1).square())
		}
	}
	return total
}

func advance(dt float64) {
	for i := range bodies {
		for j := i + 1; j < len(bodies); j++ {
			a, b := &bodies[i], &bodies[j]
			apart := a.position.plus(b.position, -1)
			scale := dt / (apart.square() * math.Sqrt(apart.square()))
			a.velocity = a.velocity.plus(apart, -b.mass*scale)
			b.velocity = b.velocity.plus(apart, a.mass*scale)
		}
	}
	for i := range bodies {
		bodies[i].position = bodies[i].position.plus(bodies[i].velocity, dt)
	}
}

func main() {
	fmt.Println(energy())
	for steps, _ := strconv.Atoi(os.Args[1]); steps > 0; steps-- {
		advance(0.01)
	}
	fmt.Println(energy())
}
