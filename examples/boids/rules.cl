// The rules of the flock. Lengths are in units of the distance at which a boid sees another.

#define COHESION 0.02f
#define ALIGNMENT 0.15f
#define SEPARATION 0.12f
#define MIN_SPEED 0.05f
#define MAX_SPEED 0.12f

// What a boid has seen so far. A neighbour's weight falls to zero at the edge of sight, so that
// rounding there changes nothing.
typedef struct {
  float3 offset;
  float3 velocity;
  float3 push;
  float weight;
  uint count;
} Sight;

#define POSITION(boid) (float3)((boid).x, (boid).y, (boid).z)
#define VELOCITY(boid) (float3)((boid).vx, (boid).vy, (boid).vz)

void look_at(Sight* sight, const next_t self, const next_t other) {
  const float3 offset = POSITION(other) - POSITION(self);
  const float weight = 1 - dot(offset, offset);
  if (weight <= 0 || other.id == self.id) return;
  sight->offset += weight * offset;
  sight->velocity += weight * (VELOCITY(other) - VELOCITY(self));
  sight->push -= weight * weight * weight * offset;
  sight->weight += weight;
  sight->count += 1;
}

// The grid has `cells` cells along each side of a cube of side `world`.
int3 cell_of(const float3 position, const float world, const int cells) {
  return clamp(convert_int3_rtn(position * (cells / world)), 0, cells - 1);
}

uint number_of(const int3 cell, const int cells) {
  return (cell.z * cells + cell.y) * cells + cell.x;
}

// A boid that leaves the world comes back on the other side.
next_t steer(next_t boid, const Sight sight, const float world, const int cells) {
  float3 velocity = VELOCITY(boid);
  velocity += (COHESION * sight.offset + ALIGNMENT * sight.velocity + SEPARATION * sight.push) /
              (1 + sight.weight);
  const float speed = fmax(length(velocity), 1e-9f);
  velocity *= clamp(speed, MIN_SPEED, MAX_SPEED) / speed;
  float3 position = POSITION(boid) + velocity;
  position -= world * floor(position / world);

  const uint cell = number_of(cell_of(position, world, cells), cells);
  return (next_t){position.x, position.y, position.z, velocity.x, velocity.y, velocity.z,
                  boid.id,    cell,       sight.count};
}

// Loops over the boids in the cells within sight of `boid`: 27 cells if they are as wide as a boid
// sees, and 8 if twice as wide. `j` is an index in the order sorted by cell, in which the cells of
// one row follow each other, so each row takes one inner loop.
#define FOR_EACH_NEARBY(j, boid)                                                    \
  const int3 low = cell_of(POSITION(boid) - 1, world, cells);                       \
  const int3 high = cell_of(POSITION(boid) + 1, world, cells);                      \
  for (int z = low.z; z <= high.z; ++z)                                             \
    for (int y = low.y; y <= high.y; ++y)                                           \
      for (uint j = offsets(number_of((int3)(low.x, y, z), cells)),                 \
                end = offsets(number_of((int3)(high.x, y, z), cells) + 1);          \
           j < end; ++j)
