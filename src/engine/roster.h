#pragma once

#include "engine/state.h"

// Which gang each pod is in, and which unit each gang is in.
namespace slicepack::engine {

// Puts one of our pods where it now belongs. `assigned` is a bound pod's assigned-gang annotation.
// `changed` says that its role or its intent is new.
void enrol(State& s, PodRecord& record, const std::string& assigned, bool changed);
void withdraw(State& s, PodRecord& record);

// Deals pods without a rank into gangs: vacancies first, oldest pods first.
void deal(State& s);
// Has the next deal look for pods that would serve the family better in another of its gangs.
void deal_again(State& s, const Gang& gang);

// Notes that the gang's members, or their state, have changed.
void touch(State& s, Gang& gang);

// Moves gangs whose members now name another set, and deletes those that are empty.
void regroup(State& s, Unit& unit);

}  // namespace slicepack::engine
