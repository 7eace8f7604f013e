#include "client/cli/demo/traffic.h"

#include "absl/strings/match.h"

namespace statehive::cli {
namespace {

double Between(Actor& actor, double low, double high) {
  return std::uniform_real_distribution(low, high)(actor.random);
}

bool Chance(Actor& actor, double probability) { return Between(actor, 0, 1) < probability; }

absl::Duration SecondsBetween(Actor& actor, double low, double high) {
  return absl::Seconds(Between(actor, low, high));
}

// A random wait for an event that is equally likely at any moment.
absl::Duration SecondsOnAverage(Actor& actor, double mean) {
  return absl::Seconds(std::exponential_distribution(1 / mean)(actor.random));
}

constexpr int kOutOfSight = 99;

v1::Command SetNumber(const std::string& variable, int number) {
  v1::Command command;
  (*command.mutable_set_variables()->mutable_fields())[variable].set_number_value(number);
  return command;
}

v1::Command EnemyAt(int distance) { return SetNumber("enemyDistance", distance); }
v1::Command PlayerAt(int distance) { return SetNumber("playerDistance", distance); }

v1::Command Hit(int damage) {
  v1::Command command = EventCommand("hit");
  (*command.mutable_event()->mutable_data()->mutable_fields())["damage"].set_number_value(damage);
  return command;
}

// Completes the guard's task, after a command that moves the fight on.
Move FinishGuardTask(Actor& guard) {
  Move move;
  if (guard.state == "combat.chase") {
    move = {SecondsBetween(guard, 1, 4), {EnemyAt(Chance(guard, 0.7) ? 1 : kOutOfSight)}};
  } else if (guard.state == "combat.melee") {
    const auto damage = static_cast<int>(Between(guard, 5, 25));
    move = {SecondsBetween(guard, 0.8, 1.5),
            {Chance(guard, 0.25) ? EnemyAt(kOutOfSight) : Hit(damage)}};
  } else if (guard.state == "flee") {
    move = {SecondsBetween(guard, 3, 6), {EnemyAt(kOutOfSight)}};
  } else {
    move = {SecondsBetween(guard, 2, 4)};
  }
  move.commands.emplace_back().mutable_complete_task()->set_task_id(*guard.task_id);
  return move;
}

}  // namespace

v1::Command EventCommand(const std::string& name) {
  v1::Command command;
  command.mutable_event()->set_name(name);
  return command;
}

Move MoveLight(Actor& light) {
  const bool green = light.state == "green";
  const bool red = light.state == "red";
  const absl::Duration within_phase = SecondsBetween(light, 0, green ? 50 : red ? 30 : 10);
  // Lights that were created together would otherwise change together for ever.
  if (light.just_met) return {within_phase, {EventCommand("cycle")}};
  if (green && Chance(light, 0.15)) return {within_phase, {EventCommand("slowdown")}};
  if (red && Chance(light, 0.1)) return {within_phase, {EventCommand("go")}};
  // Only a yellow light handles "stop", so on the others this demonstrates a refused event.
  if (Chance(light, 0.03)) return {within_phase, {EventCommand("stop")}};
  return {};
}

Move MoveDoor(Actor& door) {
  if (door.state == "closed") return {SecondsOnAverage(door, 20), {EventCommand("open")}};
  if (door.state == "opening")
    return {SecondsBetween(door, 1.5, 2.5), {EventCommand("fully-open")}};
  if (door.state == "stuck") return {SecondsBetween(door, 30, 90), {EventCommand("repaired")}};
  if (door.state == "closing") {
    const bool in_a_loading_bay = door.number % 50 == 0;
    if (Chance(door, in_a_loading_bay ? 0.7 : 0.1)) {
      return {SecondsBetween(door, 0.3, 1.5), {EventCommand("obstacle")}};
    }
    return {SecondsBetween(door, 1.5, 2.5), {EventCommand("fully-closed")}};
  }
  if (!Chance(door, 0.3)) return {};
  return {SecondsBetween(door, 1, 4), {EventCommand(Chance(door, 0.7) ? "close" : "open")}};
}

Move MoveGuard(Actor& guard) {
  if (guard.task_id.has_value()) return FinishGuardTask(guard);
  if (!absl::StartsWith(guard.state, "calm")) return {};
  const auto distance = static_cast<int>(Between(guard, 3, 10));
  return {SecondsOnAverage(guard, 25),
          {Chance(guard, 0.5) ? EventCommand("noise") : EnemyAt(distance)}};
}

Move MovePlayer(Actor& player) {
  if (player.state == "die") return {SecondsBetween(player, 3, 8), {EventCommand("respawn")}};
  if (player.state != "alive.normal") return {};
  const double deed = Between(player, 0, 1);
  Move move = {SecondsOnAverage(player, 4),
               {deed < 0.3 ? Hit(static_cast<int>(Between(player, 2, 12)))
                           : EventCommand(deed < 0.6 ? "dodge" : "attack")}};
  // A swimming player cannot attack, so remove the Swim tag before an attack.
  v1::Command command;
  v1::ChangeTags& tags = *command.mutable_change_tags();
  (deed < 0.6 && Chance(player, 0.3) ? tags.mutable_add() : tags.mutable_remove())->Add("Swim");
  if (Chance(player, 0.2)) tags.add_add("Poison");
  if (Chance(player, 0.1)) tags.add_add("Confusion");
  move.commands.insert(move.commands.begin(), command);
  return move;
}

Move MoveEnemy(Actor& enemy) {
  if (enemy.state == "idle" || enemy.state == "wander") {
    return {SecondsOnAverage(enemy, 20), {PlayerAt(static_cast<int>(Between(enemy, 3, 10)))}};
  }
  if (!enemy.task_id.has_value()) return {};
  // Complete the task first: the commands after it would make the tree halt the task.
  Move move = {SecondsBetween(enemy, 1, 3)};
  move.commands.emplace_back().mutable_complete_task()->set_task_id(*enemy.task_id);
  if (enemy.state == "Retreat" || Chance(enemy, 0.2)) {
    move.commands.push_back(PlayerAt(kOutOfSight));
  } else {
    const auto damage = static_cast<int>(Between(enemy, 5, 20));
    move.commands.push_back(enemy.state == "Chase" ? PlayerAt(1) : Hit(damage));
  }
  return move;
}

Move MoveAcceptor(Actor& acceptor) {
  v1::Command command = EventCommand(Chance(acceptor, 0.3) ? "1" : "0");
  if (acceptor.state == "two" && Chance(acceptor, 0.4)) {
    command.mutable_control()->set_operation(v1::Control::OPERATION_RESTART);
    command.mutable_control()->set_reason("next input");
  }
  return {SecondsOnAverage(acceptor, 3), {command}};
}

}  // namespace statehive::cli
