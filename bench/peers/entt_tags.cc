// The work of `statehive-bench tags` and `embedded-bench tags` in EnTT: entt-tags INSTANCES

#include <algorithm>
#include <ctime>
#include <entt/entity/registry.hpp>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

struct Poison {};
struct Confusion {};
struct Burning {};
struct Health {
  double hp = 100;
};

// In processor time, so that other work on the machine does not count.
double Nanoseconds(const auto& work) {
  const std::clock_t started = std::clock();
  work();
  return static_cast<double>(std::clock() - started) * 1e9 / CLOCKS_PER_SEC;
}

}  // namespace

int main(int, char** argv) {
  const int count = std::stoi(argv[1]);
  entt::registry registry;
  std::vector<entt::entity> entities(count);
  registry.create(entities.begin(), entities.end());
  std::vector<int> order(count);
  for (int number = 0; number < count; ++number) order[number] = number;
  std::mt19937 random(1);
  std::ranges::shuffle(order, random);
  for (const int number : order) {
    if (number % 10 < 3) registry.emplace<Poison>(entities[number]);
    if (number / 10 % 10 < 3) registry.emplace<Confusion>(entities[number]);
  }

  double add = 0;
  double remove = 0;
  for (int round = 0; round < 2; ++round) {  // The first only makes room.
    std::ranges::shuffle(entities, random);
    add = Nanoseconds([&] {
      for (const entt::entity entity : entities) registry.emplace_or_replace<Burning>(entity);
    });
    std::ranges::shuffle(entities, random);
    remove = Nanoseconds([&] {
      for (const entt::entity entity : entities) registry.remove<Burning>(entity);
    });
  }
  int matches = 0;
  const double query = Nanoseconds(
      [&] { registry.view<Poison>(entt::exclude<Confusion>).each([&] { ++matches; }); });
  std::ranges::sort(entities);
  registry.insert<Health>(entities.begin(), entities.end());
  double system = 0;
  for (int round = 0; round < 2; ++round) {  // The first warms the caches.
    system = Nanoseconds([&] {
      registry.view<Poison, Health>(entt::exclude<Confusion>).each([](Health& health) {
        health.hp -= 5.0 / 60;
      });
    });
  }
  std::cout << R"({"addNanoseconds":)" << add / count << R"(,"removeNanoseconds":)"
            << remove / count << R"(,"queryMilliseconds":)" << query / 1e6
            << R"(,"systemMilliseconds":)" << system / 1e6 << R"(,"matches":)" << matches << "}\n";
}
